#include <algorithm>
#include <array>
#include <cstring>

#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"
#include "migrate/sklearn/tree.h"
#include "models/tree.h"

// Since 1.10 a node has room for a set of categories, and says what kind of split it is.

namespace firkin::migration {
namespace {

constexpr std::size_t kOldWidth = 64, kNewWidth = 96;
/// The set lies between the threshold and the impurity.
constexpr std::size_t kSetAt = 32, kSetSize = 32, kKindAt = 89;
constexpr std::size_t kAfterSet = kKindAt - kSetAt - kSetSize;
constexpr const char* kCategoryAttributes =
    "is_categorical_ _preprocessor _categorical_encoder _categorical_counts";

Part wide_node(const Maker& make) {
  const auto word = [&](const char* name, const char* code, std::size_t offset) {
    return Maker::Field{name, make.dtype(code), offset};
  };
  return make.record({word("left_child", "<i8", 0),
                      word("right_child", "<i8", 8),
                      word("feature", "<i8", 16),
                      word("threshold", "<f8", 24),
                      {"left_cat_bitset", make.subarray("<u4", kSetSize / 4), kSetAt},
                      word("impurity", "<f8", 64),
                      word("n_node_samples", "<i8", 72),
                      word("weighted_n_node_samples", "<f8", 80),
                      word("missing_go_to_left", "|u1", 88),
                      word("split_kind", "|i1", kKindAt)},
                     kNewWidth);
}

void widen(const Part& tree) {
  const Part args = tree.slot(ObjectNode::kArgs);
  if (args.size() != 3) return;
  const Maker make = tree.make();
  const Records nodes = tree_nodes(tree);
  const Memory wide = make.allocate(nodes.size(), kNewWidth);
  for (std::int64_t node = 0; node < nodes.size(); ++node) {
    const std::byte* from = nodes.bytes().data() + node * kOldWidth;
    std::byte* to = wide.bytes.data() + node * kNewWidth;
    std::memset(to, 0, kNewWidth);
    std::memcpy(to, from, kSetAt);
    std::memcpy(to + kSetAt + kSetSize, from + kSetAt, kAfterSet);
    if (nodes.integer(node, kLeft) == TreeView::kLeaf) to[kKindAt] = std::byte{0xff};
  }
  tree.set("nodes", make.array_over(wide, wide_node(make), {nodes.size()}));
  const Part no_categories = make.filled({args.item(0).integer()}, -1, "<i8");
  tree.set_slot(ObjectNode::kArgs,
                make.tuple({args.item(0), args.item(1), args.item(2), no_categories}));
}

void narrow(const Part& tree) {
  const Part args = tree.slot(ObjectNode::kArgs);
  if (args.size() != 4) return;
  if (TreeView(tree.value()).has_categorical_splits())
    tree.refuse("it splits on categories, which that release cannot");
  tree.set("nodes", tree_nodes(tree, "left_cat_bitset split_kind").array());
  tree.set_slot(ObjectNode::kArgs, tree.make().tuple({args.item(0), args.item(1), args.item(2)}));
}

void drop_categories(const Part& model) {
  if (!model.get("is_categorical_").is_none())
    model.refuse("it has categorical features, which that release lacks");
  model.drop(kCategoryAttributes);
}

}  // namespace

void tree_category_steps(Steps& steps) {
  steps.at({1, 10}, "Tree").up(widen).down(narrow);
  steps
      .at({1, 10},
          "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor")
      .adds_for_fit("categorical_features", none)
      .up(once_fitted("tree_", defaulting(kCategoryAttributes, none)))
      .down(drop_categories);
  steps
      .at({1, 10},
          "ExtraTreesClassifier ExtraTreesRegressor RandomForestClassifier RandomForestRegressor")
      .adds_for_fit("categorical_features", none)
      .up(once_fitted("estimators_", defaulting(kCategoryAttributes, none)))
      .down(drop_categories)
      .up(passing_on("categorical_features", true))
      .down(passing_on("categorical_features", false));
}

}  // namespace firkin::migration
