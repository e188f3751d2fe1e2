#include "firkin/checkpoints.h"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

namespace firkin {
namespace {

using Json = nlohmann::json;

constexpr const char* kName = "checkpoint";

double score_in(const Json& metadata, const std::string& monitor) {
  using Numbers = std::numeric_limits<double>;
  const auto metrics = metadata.find("metrics");
  if (metrics == metadata.end() || !metrics->contains(monitor)) return Numbers::quiet_NaN();
  const Json& value = metrics->at(monitor);
  if (value.is_number()) return value.get<double>();
  if (value == "inf") return Numbers::infinity();
  return value == "-inf" ? -Numbers::infinity() : Numbers::quiet_NaN();
}

/// Takes out each one whose step was saved again, and returns their versions.
std::vector<std::uint64_t> take_replaced(std::vector<Checkpoint>& checkpoints) {
  std::map<std::int64_t, std::uint64_t> newest;
  for (const Checkpoint& each : checkpoints) newest[each.step] = each.version;
  const auto is_replaced = [&](const Checkpoint& each) {
    return newest[each.step] != each.version;
  };
  std::vector<std::uint64_t> replaced;
  for (const Checkpoint& each : checkpoints) {
    if (is_replaced(each)) replaced.push_back(each.version);
  }
  std::erase_if(checkpoints, is_replaced);
  return replaced;
}

std::vector<double> scores_of(const std::vector<Checkpoint>& checkpoints) {
  std::vector<double> scores(checkpoints.size());
  std::ranges::transform(checkpoints, scores.begin(), &Checkpoint::score);
  return scores;
}

/// Where few are kept, a difference saves nothing, because its base must be kept as well; and
/// damage to that base would leave nothing to fall back on.
unsigned chain_for(const Retention& retention) {
  const unsigned usual = PutOptions().max_chain;
  if (retention.keeps_all()) return usual;
  return static_cast<unsigned>(std::min<std::size_t>(usual, retention.keep_last.value_or(1) / 4));
}

}  // namespace

void Checkpoints::put(const Graph& graph, std::string_view description,
                      const WriteOptions& options) const {
  store_.put(kName, graph, description, {.write = options, .max_chain = chain_for(retention_)});
}

std::vector<Checkpoint> Checkpoints::list() const {
  std::vector<Checkpoint> checkpoints = find();
  take_replaced(checkpoints);
  return checkpoints;
}

std::vector<Checkpoint> Checkpoints::ranked() const {
  std::vector<Checkpoint> checkpoints = list();
  std::vector<Checkpoint> ordered;
  for (const std::size_t position : retention_.ranked(scores_of(checkpoints))) {
    ordered.push_back(std::move(checkpoints[position]));
  }
  return ordered;
}

File Checkpoints::get(std::uint64_t version, ReadOptions options) const {
  return store_.get(kName, version, std::move(options));
}

void Checkpoints::prune(std::int64_t step, const std::set<std::uint64_t>& damaged) const {
  // A long run that keeps everything must not read all of it at each step.
  std::vector<Checkpoint> checkpoints =
      retention_.keeps_all() ? find({{"step", Condition::Relation::Equal, step}}) : find();
  std::vector<std::uint64_t> unwanted = take_replaced(checkpoints);
  std::erase_if(checkpoints, [&](const Checkpoint& it) { return damaged.contains(it.version); });
  for (const std::size_t position : retention_.expired(scores_of(checkpoints))) {
    unwanted.push_back(checkpoints[position].version);
  }
  if (unwanted.empty()) return;
  store_.remove(kName, unwanted);
  free_space();
}

std::vector<Checkpoint> Checkpoints::find(std::vector<Condition> where) const {
  std::vector<Checkpoint> checkpoints;
  for (VersionInfo& info : store_.list({.name = kName, .where = std::move(where)})) {
    const Json metadata = Json::parse(info.metadata, nullptr, false);
    const auto step = metadata.find("step");
    if (step == metadata.end() || !step->is_number_integer()) continue;
    checkpoints.push_back({step->get<std::int64_t>(), info.version, score_in(metadata, monitor_),
                           std::move(info.metadata)});
  }
  return checkpoints;
}

void Checkpoints::free_space() const {
  try {
    store_.gc({.thorough = false});
  } catch (const CorruptFileError&) {
    if (retention_.keeps_all()) return;  // Little is at stake, and the damage may yet be repaired.
    // A damaged checkpoint must not make the run fill its disk. Other models are not ours to drop.
    if (!std::ranges::all_of(store_.list(), [](const auto& it) { return it.name == kName; })) throw;
    store_.gc({.thorough = false, .drop_damaged = true});
  }
}

}  // namespace firkin
