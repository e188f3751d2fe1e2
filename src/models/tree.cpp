#include "models/tree.h"

#include <algorithm>
#include <array>

namespace firkin {
namespace {

/// Follows the links of a tree whose nodes come after their parents, as scikit-learn grows them and
/// as its code assumes.
class Links {
 public:
  explicit Links(std::int64_t count) : depths_(static_cast<std::size_t>(count), kUnreached) {
    if (count == 0) invalid("it has no nodes");
    if (count > INT32_MAX) unchecked("it has more nodes than firkin checks");
    depths_[0] = 0;
  }

  /// Pruning by hand leaves nodes that nothing leads to, which is harmless.
  void add(std::int64_t parent, std::int64_t child) {
    if (child <= parent || child >= std::ssize(depths_)) {
      invalid("node {} has child {}, which is not one of the later nodes among its {}", parent,
              child, depths_.size());
    }
    std::int32_t& depth = depths_[static_cast<std::size_t>(child)];
    if (depth != kUnreached) invalid("node {} has two parents", child);
    const std::int32_t above = depths_[static_cast<std::size_t>(parent)];
    depth = above < 0 ? kCutOff : above + 1;
    height_ = std::max(height_, depth);
  }

  std::int64_t height() const { return height_; }

 private:
  static constexpr std::int32_t kUnreached = -1;
  static constexpr std::int32_t kCutOff = -2;

  std::vector<std::int32_t> depths_;
  std::int32_t height_ = 0;
};

}  // namespace

TreeView::Signature::Signature(const Value& tree) : features(tree.args().item(0).integer()) {
  const Value class_counts = tree.args().item(1);
  const std::int64_t outputs = tree.args().item(2).integer();
  if (features < 1 || features > INT32_MAX) invalid("it has {} features", features);
  if (outputs < 1 || class_counts.shape() != std::vector{outputs}) {
    invalid("it has {} outputs and class counts for {}", outputs, class_counts.size());
  }
  // From 1.10, the number of categories of each feature.
  if (tree.args().item_count() > 3) tree.args().item(3).expect_shape({features});
  const Integers counts(class_counts);
  for (std::int64_t output = 0; output < outputs; ++output) {
    if (counts[output] < 1) invalid("its output {} has {} classes", output, counts[output]);
    classes.push_back(counts[output]);
  }
}

bool TreeView::has_categorical_splits() const {
  if (std::ranges::count(nodes_.fields(), "split_kind", &DTypeNode::Field::name) == 0) return false;
  const auto left = nodes_.field<std::int64_t>("left_child", "<i8");
  const auto kind = nodes_.field<std::int8_t>("split_kind", "|i1");
  for (std::int64_t node = 0; node < nodes_.size(); ++node) {
    if (left[node] != kLeaf && kind[node] != 0) return true;
  }
  return false;
}

TreeView::TreeView(const Value& tree) : signature_(tree), nodes_(tree["nodes"]) {
  const std::int64_t count = tree["node_count"].integer();
  tree["nodes"].expect_shape({count});
  const Value values = tree["values"];
  values.expect_shape(
      {count, std::ssize(signature_.classes), std::ranges::max(signature_.classes)});
  // Each tree takes a copy of its values.
  tree.ledger().charge(static_cast<std::uint64_t>(values.size()) * sizeof(double));

  // scikit-learn goes by the position of a field when it converts records of another layout.
  const auto& fields = nodes_.fields();
  const std::array<std::string_view, 3> links_first{"left_child", "right_child", "feature"};
  if (fields.size() < links_first.size() ||
      !std::ranges::equal(std::span(fields).first(3), links_first, {}, &DTypeNode::Field::name)) {
    tree["nodes"].unexpected("the records of a tree's nodes");
  }
  const auto left = nodes_.field<std::int64_t>("left_child", "<i8");
  const auto right = nodes_.field<std::int64_t>("right_child", "<i8");
  const auto feature = nodes_.field<std::int64_t>("feature", "<i8");
  Links links(count);
  for (std::int64_t node = 0; node < count; ++node) {
    if (left[node] == kLeaf) {
      if (right[node] != kLeaf) invalid("node {} is a leaf but has child {}", node, right[node]);
      continue;
    }
    links.add(node, left[node]);
    links.add(node, right[node]);
    if (feature[node] < 0 || feature[node] >= signature_.features) {
      invalid("node {} splits on feature {}, but there are {}", node, feature[node],
              signature_.features);
    }
  }
  // `decision_path` sizes its result by the stated depth.
  const std::int64_t stated = tree["max_depth"].integer();
  if (stated < links.height() || stated > INT32_MAX) {
    invalid("it has depth {} but states {}", links.height(), stated);
  }
}

HistogramTreeView::HistogramTreeView(const Value& predictor) : nodes_(predictor["nodes"]) {
  constexpr std::int64_t kBitsetWords = 8;
  const std::int64_t count = predictor["nodes"].shape(1)[0];
  const std::int64_t bitsets = predictor["raw_left_cat_bitsets"].shape(2)[0];
  predictor["raw_left_cat_bitsets"].expect_shape({bitsets, kBitsetWords});
  predictor["binned_left_cat_bitsets"].expect_shape({bitsets, kBitsetWords});

  // scikit-learn converts records of any other layout by position, not by name.
  const std::array<std::string_view, 13> layout{
      "value", "count", "feature_idx", "num_threshold", "missing_go_to_left", "left",      "right",
      "gain",  "depth", "is_leaf",     "bin_threshold", "is_categorical",     "bitset_idx"};
  if (!std::ranges::equal(nodes_.fields(), layout, {}, &DTypeNode::Field::name)) {
    predictor["nodes"].unexpected("the records of a predictor's nodes");
  }
  const auto is_leaf = nodes_.field<std::uint8_t>("is_leaf", "|u1");
  const auto left = nodes_.field<std::uint32_t>("left", "<u4");
  const auto right = nodes_.field<std::uint32_t>("right", "<u4");
  // 1.3.0 has four bytes for it, and so has a machine of 32 bits.
  const std::string_view feature_type =
      DTypeNode(predictor.graph(), nodes_.fields()[2].dtype).code();
  narrow_ = feature_type == "<u4" || feature_type == "<i4";
  if (narrow_) narrow_features_ = nodes_.field<std::int32_t>("feature_idx", feature_type);
  if (!narrow_) wide_features_ = nodes_.field<std::int64_t>("feature_idx", "<i8");
  const auto is_categorical = nodes_.field<std::uint8_t>("is_categorical", "|u1");
  const auto bitset = nodes_.field<std::uint32_t>("bitset_idx", "<u4");
  Links links(count);
  for (std::int64_t node = 0; node < count; ++node) {
    if (is_leaf[node] != 0) continue;
    links.add(node, left[node]);
    links.add(node, right[node]);
    const std::int64_t feature = this->feature(node);
    if (feature < 0 || feature >= INT32_MAX) {
      invalid("node {} splits on feature {}", node, feature);
    }
    features_used_ = std::max(features_used_, feature + 1);
    if (is_categorical[node] == 0) continue;
    if (bitset[node] >= bitsets) {
      invalid("node {} uses category set {}, but there are {}", node, bitset[node], bitsets);
    }
    categorical_features_.insert(feature);
  }
}

}  // namespace firkin
