#pragma once
#include <cstddef>
#include <cstdint>

#include "models/boosters/ubjson.h"

namespace firkin {

/// What a tree must agree with in the model that holds it.
struct XgboostShape {
  std::int32_t features = 0;
  std::int32_t outputs = 1;
  /// Whether the model is from XGBoost 3.2 or later, which keeps vector leaves in a table.
  bool has_leaf_tables = false;
};

/// One tree of an XGBoost model, validated when it is made. The arrays point into the blob, and
/// have one element a node unless a comment says otherwise. Node 0 is the root, children come after
/// their parent, and a right child follows its left sibling.
struct XgboostTree {
  static constexpr std::int32_t kNoChild = -1;
  /// The `split_indices` of a node that pruning cut off. No other node leads to it.
  static constexpr std::int32_t kDeleted = 0x7fffffff;

  XgboostTree(const UbjsonValue& tree, const XgboostShape& shape);

  std::size_t size() const { return left_children.size(); }
  bool is_leaf(std::size_t node) const { return left_children[node] == kNoChild; }
  bool is_deleted(std::size_t node) const {
    return split_indices[node] == kDeleted && default_left[node] == 1;
  }

  /// The number of values in a leaf: 1, or the model's number of outputs.
  std::int32_t leaf_size = 1;
  int depth = 0;
  /// The memory that XGBoost takes to hold this tree's category sets as bits.
  std::size_t category_bytes = 0;

  BigEndianSpan<std::int32_t> left_children;
  /// For a leaf of a tree with `leaf_weights`, its row there.
  BigEndianSpan<std::int32_t> right_children;
  BigEndianSpan<std::int32_t> parents;
  BigEndianSpan<std::int32_t> split_indices;
  /// The threshold of a numerical split, or the value of a scalar leaf.
  BigEndianSpan<float> split_conditions;
  BigEndianSpan<std::uint8_t> default_left;
  /// 1 for a categorical split, else 0.
  BigEndianSpan<std::uint8_t> split_type;
  /// One row a node. Vector leaves take their values from here if there are no `leaf_weights`.
  BigEndianSpan<float> base_weights;
  /// One row of `leaf_size` values a leaf. Empty unless vector leaves are kept in a table.
  BigEndianSpan<float> leaf_weights;
  /// Both are empty if vector leaves are kept in `base_weights`.
  BigEndianSpan<float> loss_changes;
  BigEndianSpan<float> sum_hessian;

  /// The categorical nodes in order, and the run of `categories` that each sends to the right.
  BigEndianSpan<std::int32_t> categories_nodes;
  BigEndianSpan<std::int64_t> categories_segments;
  BigEndianSpan<std::int64_t> categories_sizes;
  BigEndianSpan<std::int32_t> categories;
};

}  // namespace firkin
