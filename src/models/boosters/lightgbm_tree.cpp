#include "models/boosters/lightgbm_tree.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/boosters/common.h"

namespace firkin {
namespace {

constexpr std::int64_t kLargestIndex = std::numeric_limits<std::int32_t>::max();
// Categorical, missing values go left, and NaN is missing.
constexpr std::int32_t kLargestDecision = 0b1011;

LightgbmField real_field(LightgbmLines& lines, std::string_view key, std::size_t count) {
  const LightgbmField field = lines.field(key);
  field.check_reals(count);
  return field;
}

void check_features(const std::vector<std::int32_t>& used, std::int32_t features) {
  for (const std::int32_t feature : used) {
    if (feature < 0 || feature >= features) {
      invalid("feature {} is used, but the model has {} features", feature, features);
    }
  }
}

/// Checks that the children form one tree, and returns its depth.
int check_children(const LightgbmTree& tree) {
  const auto splits = static_cast<std::int64_t>(tree.splits());
  const auto leaves = static_cast<std::int64_t>(tree.leaves);
  // Indexed by child plus `leaves`. A depth of 0 marks a node with no parent yet. There are as many
  // children as nodes below the root, so if none is claimed twice, then none is left out.
  std::vector<std::int16_t> depths(leaves + splits);
  for (std::int64_t split = 0; split < splits; ++split) {
    const int depth = depths[leaves + split] + 1;
    check_booster_depth(depth);
    for (const std::int32_t child : {tree.left_child[split], tree.right_child[split]}) {
      if (child < -leaves || child >= splits) {
        invalid("split {} has child {}, but the tree has {} splits and {} leaves", split, child,
                splits, leaves);
      }
      // As unsigned, a leaf is larger than any split, which saves an unpredictable branch.
      if (static_cast<std::uint32_t>(child) <= split || depths[leaves + child] != 0) {
        if (child > 0 && child < split && depths[leaves + child] == 0) {
          unchecked("split {} comes before its parent", child);
        }
        invalid("split {} has child {}, which is already in the tree", split, child);
      }
      depths[leaves + child] = static_cast<std::int16_t>(depth);
    }
  }
  return *std::max_element(depths.begin(), depths.end());
}

/// Reads the weights and counts, which LightGBM reports but never indexes with. Returns whether
/// the leaves have weights.
bool read_statistics(LightgbmLines& lines, const LightgbmTree& tree) {
  // A lone leaf loses these when LightGBM loads a model, and early releases had no weights.
  const auto is_lost = [&](const LightgbmField& field) {
    return tree.leaves == 1 && field.value.empty();
  };
  const auto leaf_weights = lines.optional_field("leaf_weight");
  const bool has_leaf_weights = leaf_weights && !is_lost(*leaf_weights);
  if (has_leaf_weights) leaf_weights->check_reals(tree.leaves);
  if (const auto counts = lines.field("leaf_count"); !is_lost(counts))
    counts.check_integers(tree.leaves);
  real_field(lines, "internal_value", tree.splits());
  if (const auto weights = lines.optional_field("internal_weight")) {
    weights->check_reals(tree.splits());
  }
  lines.field("internal_count").check_integers(tree.splits());
  return has_leaf_weights;
}

void read_category_sets(LightgbmLines& lines, LightgbmTree& tree, std::size_t sets) {
  tree.cat_boundaries = lines.field("cat_boundaries").integers(sets + 1);
  if (tree.cat_boundaries.front() != 0 || !std::ranges::is_sorted(tree.cat_boundaries)) {
    invalid("cat_boundaries does not rise from 0");
  }
  // LightGBM numbers the bits of a set with an int.
  if (tree.cat_boundaries.back() > kLargestIndex / 32) invalid("the category sets are too large");
  tree.cat_threshold =
      lines.field("cat_threshold").integers<std::uint32_t>(tree.cat_boundaries.back());
}

void check_decisions(const LightgbmTree& tree, std::int64_t sets) {
  std::vector<std::string_view> thresholds;
  for (std::size_t split = 0; split < tree.splits(); ++split) {
    if (tree.decision_type[split] < 0 || tree.decision_type[split] > kLargestDecision) {
      invalid("split {} has decision type {}", split, tree.decision_type[split]);
    }
    if (!tree.is_categorical(split)) continue;
    if (sets == 0) invalid("split {} is categorical, but there are no category sets", split);
    if (thresholds.empty()) thresholds = tree.threshold.words();
    LightgbmField{"the set of a categorical split", thresholds[split]}.integer(0, sets - 1);
  }
}

std::vector<double> linear_numbers(LightgbmLines& lines, std::string_view key, std::size_t count) {
  std::vector<double> numbers = real_field(lines, key, count).reals();
  for (const double number : numbers) {
    // LightGBM reads these with std::stod, which throws on underflow.
    if (number != 0 && std::abs(number) <= std::numeric_limits<double>::min()) {
      invalid("{} holds {}, which is too small for LightGBM to read", key, number);
    }
  }
  return numbers;
}

void read_linear_leaves(LightgbmLines& lines, LightgbmTree& tree, std::int32_t features) {
  tree.leaf_const = linear_numbers(lines, "leaf_const", tree.leaves);
  tree.num_features = lines.field("num_features").integers(tree.leaves);
  std::int64_t terms = 0;
  for (const std::int32_t count : tree.num_features) {
    terms += count;
    if (count < 0 || count > features || terms > kLargestIndex) {
      invalid("a leaf has {} terms, but the model has {} features", count, features);
    }
  }
  tree.leaf_features = lines.field("leaf_features").integers(terms);
  check_features(tree.leaf_features, features);
  tree.leaf_coeff = linear_numbers(lines, "leaf_coeff", terms);
}

}  // namespace

LightgbmTree::LightgbmTree(LightgbmLines& lines, std::int32_t features) {
  leaves = lines.field("num_leaves").integer(1, kLargestIndex);
  const std::int64_t sets = lines.field("num_cat").integer(0, static_cast<std::int64_t>(splits()));
  split_feature = lines.field("split_feature").integers(splits());
  check_features(split_feature, features);
  real_field(lines, "split_gain", splits());
  threshold = real_field(lines, "threshold", splits());
  decision_type = lines.field("decision_type").integers(splits());
  check_decisions(*this, sets);
  left_child = lines.field("left_child").integers(splits());
  right_child = lines.field("right_child").integers(splits());
  depth = check_children(*this);
  leaf_value = real_field(lines, "leaf_value", leaves);
  const bool has_leaf_weights = read_statistics(lines, *this);
  if (sets > 0) read_category_sets(lines, *this, sets);
  if (const auto flag = lines.optional_field("is_linear")) is_linear = flag->integer(0, 1) == 1;
  if (is_linear) {
    if (!has_leaf_weights) invalid("a linear tree has no leaf_weight");
    read_linear_leaves(lines, *this, features);
  }
  real_field(lines, "shrinkage", 1);
}

}  // namespace firkin
