#pragma once
#include <set>

#include "models/elements.h"

namespace firkin {

/// scikit-learn's `Tree`. Making one checks that every path from the root stays within the nodes
/// and the features, and ends.
class TreeView {
 public:
  /// What a tree says about its inputs and outputs, which its owner must agree with.
  struct Signature {
    explicit Signature(const Value& tree);

    std::int64_t features;
    std::vector<std::int64_t> classes;  ///< For each output; 1 in a regression tree.
  };

  static constexpr std::int64_t kLeaf = -1;

  explicit TreeView(const Value& tree);

  const Signature& signature() const { return signature_; }
  const Elements& nodes() const { return nodes_; }
  /// Whether some node goes by anything but its threshold, as it may from 1.10.
  bool has_categorical_splits() const;

 private:
  Signature signature_;
  Elements nodes_;
};

/// One tree of scikit-learn's histogram boosting, a `TreePredictor`, checked in the same way.
class HistogramTreeView {
 public:
  explicit HistogramTreeView(const Value& predictor);

  const Elements& nodes() const { return nodes_; }
  std::int64_t feature(std::int64_t node) const {
    return narrow_ ? narrow_features_[node] : wide_features_[node];
  }
  /// The predictor does not know how many features there are, so its owner checks these.
  std::int64_t features_used() const { return features_used_; }
  const std::set<std::int64_t>& categorical_features() const { return categorical_features_; }

 private:
  Elements nodes_;
  bool narrow_ = false;
  Column<std::int32_t> narrow_features_;
  Column<std::int64_t> wide_features_;
  std::int64_t features_used_ = 0;
  std::set<std::int64_t> categorical_features_;
};

}  // namespace firkin
