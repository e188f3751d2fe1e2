#pragma once
#include "models/value.h"

namespace firkin {

/// scikit-learn's `KDTree` or `BallTree`. Making one checks that its nodes divide the points among
/// them, and that its bounds, weights and metric fit the points.
class NeighborsTreeView {
 public:
  explicit NeighborsTreeView(const Value& tree);

  std::int64_t points() const { return points_; }
  std::int64_t features() const { return features_; }
  /// `idx_array`, `node_data` and `node_bounds`.
  Value order() const;
  Value nodes() const;
  Value bounds() const;

 private:
  void check_nodes(const Value& records) const;

  Value tree_;
  std::int64_t points_;
  std::int64_t features_;
};

/// Checks a `DistanceMetric`, and returns the number of features that it is for, if it has one.
std::optional<std::int64_t> metric_width(const Value& metric);

}  // namespace firkin
