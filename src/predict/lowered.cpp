#include "predict/lowered.h"

#include "firkin/migrate.h"
#include "firkin/select.h"
#include "graph/paths.h"
#include "models/budget.h"
#include "proof/sample.h"

namespace firkin {
namespace {

[[noreturn]] void refuse(const Graph& graph, const std::string& only,
                         const predict::Refusal& refusal) {
  constexpr std::string_view kRoot = "model";
  const std::string path = (only.starts_with(kRoot) ? only : std::string(kRoot) + only) +
                           Paths(graph).to(refusal.node).substr(kRoot.size());
  if (refusal.impossible) {
    throw CorruptFileError(fmt::format("{} cannot exist: {}. Get a fresh copy from its source.",
                                       path, refusal.what()));
  }
  std::string advice =
      "Load it in Python with firkin.load; docs/predict.md lists what runs natively.";
  const auto inner =
      refusal.node == graph.root() ? find_models(graph, {}) : std::vector<std::string>();
  if (!inner.empty() && !inner[0].empty())
    advice = fmt::format("Choose the model within it, as in only=\"{0}{1}\" or --only \"{0}{1}\".",
                         only, inner[0]);
  const std::string_view why = refusal.what();
  throw UnsupportedError(fmt::format(
      "cannot predict natively with {}: {}{}. {}", path, why,
      why.starts_with("it has no '") && why.ends_with("_'") ? ", so it may not be fitted" : "",
      advice));
}

}  // namespace

LoweredModel::LoweredModel(const File& file, const std::string& only, bool will_replay) {
  Graph graph = file.read_graph();
  graph.set_root(select(graph, only));
  file.fetch_buffers(graph);
  if (only.empty()) file.check_unread();
  MigrateOptions options;
  options.description = [&] { return file.read_description(); };
  options.will_replay = will_replay;
  options.limits = file.limits();
  is_beyond_known = migrate(graph, options).beyond_known;

  Ledger ledger(ledger_budget(file.limits()));
  predict::Lowering lowering;
  try {
    step = lowering.lower(Value(graph, graph.root(), ledger));
  } catch (const predict::Refusal& refusal) {
    refuse(graph, only, refusal);
  }
  if (migration::is_beyond_known(lowering.newest)) {
    is_beyond_known = true;
    if (!will_replay) {
      throw UnsupportedError(fmt::format(
          "cannot predict natively with a model of scikit-learn {}: this firkin knows the releases "
          "up to {}, and no stored predictions were checked. Upgrade firkin, or load it in Python "
          "with firkin.load.",
          lowering.newest.text(), migration::kNewestKnown.text()));
    }
  }
  words = std::move(lowering.words);
  couples_rows = lowering.couples_rows;
}

}  // namespace firkin
