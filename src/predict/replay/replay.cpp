#include "predict/replay/replay.h"

#include <algorithm>

#include "firkin/select.h"
#include "graph/text.h"
#include "predict/replay/outputs.h"
#include "predict/replay/stored_rows.h"
#include "proof/sample.h"

namespace firkin::predict {
namespace {

void merge(Replay& all, const Replay& one) {
  all.is_whole &= one.is_whole;
  if (one.status > all.status) {
    all = {one.status, one.difference, one.detail, all.is_whole};
  } else if (one.status == all.status && one.status != Agreement::Unchecked) {
    all.difference = std::max(all.difference, one.difference);
    all.detail.append("; ").append(one.detail);
  }
}

/// One part of a model, with its rows and outputs.
class Check {
 public:
  Check(const Value& entry, const LoweredModel& model)
      : model_(model),
        outputs_(entry["outputs"]),
        stored_(entry),
        path_(printable(entry["path"].text(), SIZE_MAX)) {}

  Replay run() const {
    Replay all;
    const std::vector<Value> pairs = outputs_.items();
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      const auto* name = std::ranges::find(kMethodNames, pairs[i].text());
      const auto method = static_cast<Method>(name - kMethodNames.begin());
      if (name == kMethodNames.end() || !model_.has(method)) {
        all.is_whole = false;
        continue;
      }
      Replay one = compare(method, pairs[i + 1].items());
      one.detail = fmt::format("model{}.{} {}", path_, *name, one.detail);
      merge(all, one);
    }
    return all;
  }

 private:
  Table call(Method method) const {
    return model_.run(method, stored_.rows(), {.threads = 1, .progress = {}});
  }

  Replay compare(Method method, const std::vector<Value>& recorded) const {
    const std::vector<Table> parts = parts_of(
        call(method), method == Method::PredictProba ? model_.step.classes : std::vector<Labels>());
    if (parts.size() != recorded.size())
      return {Agreement::Different, kInfinity,
              fmt::format("gives {} arrays instead of {}", parts.size(), recorded.size())};
    double size = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Gap found = gap(recorded[i], parts[i], stored_.has_float32());
      size = std::max(size, found.size);
      if (found.wrong_rows.empty()) continue;
      if (method == Method::Predict && only_ties(found.wrong_rows))
        return {Agreement::Rounding, 0, "differs only where two classes tie"};
      return {Agreement::Different, found.size, found.text};
    }
    if (size == 0) return {Agreement::Identical, 0, "is identical"};
    return {Agreement::Rounding, size,
            fmt::format("differs by up to {:.3g}, which is rounding", size)};
  }

  /// The scores are compared in their own right, so a real change still shows there.
  bool only_ties(const Positions& rows) const {
    for (const Method method : {Method::DecisionFunction, Method::PredictProba}) {
      if (!model_.has(method) || !outputs_.find(kMethodNames[std::size_t(method)])) continue;
      const Table scores = call(method);
      return std::ranges::all_of(
          rows, [&](std::size_t row) { return row < scores.rows && is_tie(scores, row); });
    }
    return false;
  }

  const LoweredModel& model_;
  Value outputs_;
  StoredRows stored_;
  std::string path_;
};

/// `model_at(path)` gives the model to check, or null. Rows that only Python reads stay unchecked.
template <class ModelAt>
Replay replay_each(const File& file, ModelAt model_at) {
  const Graph sample = file.read_sample();
  // A sample is small, but an array that repeats one element could claim any size.
  constexpr std::uint64_t kMostWork = 4ULL << 30;
  Ledger ledger(kMostWork);
  Replay all;
  try {
    const std::vector<Value> entries = Value(sample, sample.root(), ledger).items();
    if (entries.size() > kMostChecks) unchecked("it is not a short list");
    for (const Value& entry : entries) {
      if (const LoweredModel* model = model_at(std::string(entry["path"].text())))
        merge(all, Check(entry, *model).run());
    }
  } catch (const InvalidModel&) {
    all.is_whole = false;
  } catch (const UncheckedModel&) {
    all.is_whole = false;
  } catch (const InputError&) {
    all.is_whole = false;
  }
  return all;
}

}  // namespace

Replay replay(const File& file, const std::string& only, const LoweredModel& model) {
  // One part has many spellings, such as [0] and [-2].
  const std::optional<Graph> graph = only.empty() ? std::nullopt : std::optional(file.read_graph());
  return replay_each(file, [&](const std::string& path) {
    const bool is_its = graph ? select(*graph, path) == select(*graph, only) : path.empty();
    return is_its ? &model : nullptr;
  });
}

std::optional<Replay> replay_all(const File& file) {
  std::optional<LoweredModel> model;
  try {
    const Replay all = replay_each(
        file, [&](const std::string& path) { return &model.emplace(file, path, true); });
    return all.is_whole && all.status != Agreement::Unchecked ? std::optional(all) : std::nullopt;
  } catch (const IncompatibleError&) {
    return std::nullopt;
  }
}

}  // namespace firkin::predict
