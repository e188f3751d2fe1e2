#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/boosters/lightgbm_text.h"

namespace firkin {

/// One tree of a LightGBM model, validated when it is made. Splits and leaves are numbered apart:
/// a child `c` is split `c` if it is positive, and leaf `~c` if it is negative. Split 0 is the
/// root, and a split comes after its parent. Real numbers stay as text until they are asked for.
struct LightgbmTree {
  /// Reads from "num_leaves=" through "shrinkage=".
  LightgbmTree(LightgbmLines& lines, std::int32_t features);

  std::size_t splits() const { return leaves - 1; }
  bool is_categorical(std::size_t split) const { return (decision_type[split] & 1) != 0; }

  std::size_t leaves = 1;
  int depth = 0;

  std::vector<std::int32_t> split_feature;
  /// For a categorical split, the number of its set.
  LightgbmField threshold;
  /// Bit 0: categorical. Bit 1: missing values go left. Bits 2 and 3: what counts as missing.
  std::vector<std::int32_t> decision_type;
  std::vector<std::int32_t> left_child;
  std::vector<std::int32_t> right_child;
  LightgbmField leaf_value;

  /// Set `s` is the bits of `cat_threshold` from word `cat_boundaries[s]` up to the next boundary.
  std::vector<std::int32_t> cat_boundaries;
  std::vector<std::uint32_t> cat_threshold;

  /// A linear leaf has a constant and `num_features` terms, which lie end to end in leaf order.
  bool is_linear = false;
  std::vector<double> leaf_const;
  std::vector<std::int32_t> num_features;
  std::vector<std::int32_t> leaf_features;
  std::vector<double> leaf_coeff;
};

}  // namespace firkin
