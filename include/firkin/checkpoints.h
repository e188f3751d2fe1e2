#pragma once
#include <set>

#include "firkin/retention.h"
#include "firkin/store.h"

namespace firkin {

struct Checkpoint {
  std::int64_t step = 0;
  std::uint64_t version = 0;
  double score = 0;      ///< The monitored metric, or NaN.
  std::string metadata;  ///< A JSON object.
};

/// The checkpoints of one training run: the versions of the name "checkpoint" whose metadata has an
/// integer "step", and perhaps "metrics". Of several with one step, the newest stands for it.
/// Members may be called from several threads, and throw what Store's do.
class Checkpoints {
 public:
  Checkpoints(Store store, std::string monitor, Retention retention)
      : store_(std::move(store)), monitor_(std::move(monitor)), retention_(retention) {}

  /// The metadata in `description` gives the step. Once this returns, the checkpoint is durable.
  void put(const Graph& graph, std::string_view description, const WriteOptions& options) const;

  /// In the order of saving, which is not that of the steps once a run has gone back.
  std::vector<Checkpoint> list() const;
  /// Those that have a score, from the best on.
  std::vector<Checkpoint> ranked() const;

  File get(std::uint64_t version, ReadOptions options = {}) const;

  /// Call this once `step` has been put. Removes those that are replaced or not to be kept, and
  /// frees their space. Versions that are known to be `damaged` do not take the place of a sound
  /// one.
  void prune(std::int64_t step, const std::set<std::uint64_t>& damaged = {}) const;

 private:
  std::vector<Checkpoint> find(std::vector<Condition> where = {}) const;
  void free_space() const;

  Store store_;
  std::string monitor_;
  Retention retention_;
};

}  // namespace firkin
