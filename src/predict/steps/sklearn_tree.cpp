#include "predict/steps/sklearn_tree.h"

#include "models/tree.h"

namespace firkin::predict {

Value tree_of(const Value& estimator) {
  const std::string name = class_of(estimator);
  if (!name.starts_with("DecisionTree") && !name.starts_with("ExtraTree"))
    unchecked("it has a {} among its trees", name);
  if (estimator.find_set("is_categorical_")) unchecked("its trees have categorical features");
  const Value tree = estimator["tree_"];
  if (class_of(tree) != "Tree") tree.unexpected("a tree");
  return tree;
}

void reserve_for(ForestBuilder& builder, std::span<const Value> estimators) {
  std::size_t nodes = 0;
  for (const Value& each : estimators)
    nodes += std::min<std::int64_t>(each["tree_"]["nodes"].size(), INT32_MAX);
  builder.reserve(nodes);
}

void add_sklearn_tree(ForestBuilder& builder, const Value& tree, std::size_t output,
                      std::size_t width, const Positions& features,
                      const std::function<void(std::int64_t, std::span<double>)>& leaf) {
  const TreeView view(tree);
  if (view.has_categorical_splits()) unchecked("its trees have categorical features");
  if (!features.empty() && std::ssize(features) != view.signature().features)
    invalid("a tree has {} features instead of {}", view.signature().features, features.size());
  const auto left = view.nodes().field<std::int64_t>("left_child", "<i8");
  const auto right = view.nodes().field<std::int64_t>("right_child", "<i8");
  const auto feature = view.nodes().field<std::int64_t>("feature", "<i8");
  const auto threshold = view.nodes().field<double>("threshold", "<f8");
  const auto missing_left = view.nodes().field<std::uint8_t>("missing_go_to_left", "|u1");
  Numbers values(width);
  builder.add_tree(output, width, 0, [&](std::int64_t node) {
    if (left[node] == TreeView::kLeaf) {
      leaf(node, values);
      return builder.leaf(values);
    }
    return builder.split(features.empty() ? feature[node] : features[feature[node]],
                         missing_left[node] != 0 ? Reading::MissingLeft : Reading::MissingRight,
                         threshold[node], left[node], right[node]);
  });
}

}  // namespace firkin::predict
