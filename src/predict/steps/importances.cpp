#include "predict/steps/importances.h"

#include "models/tree.h"
#include "predict/scores.h"
#include "predict/steps/sklearn_tree.h"

namespace firkin::predict {
namespace {

Numbers scaled_to_one(Numbers values) {
  const double sum = sum_of(values);
  for (double& value : values) value = sum > 0 ? value / sum : value;
  return values;
}

/// How much a tree's splits on each feature lowered its impurity.
Numbers gains_of(const Value& estimator) {
  const TreeView view(tree_of(estimator));
  const auto left = view.nodes().field<std::int64_t>("left_child", "<i8");
  const auto right = view.nodes().field<std::int64_t>("right_child", "<i8");
  const auto feature = view.nodes().field<std::int64_t>("feature", "<i8");
  const auto impurity = view.nodes().field<double>("impurity", "<f8");
  const auto weight = view.nodes().field<double>("weighted_n_node_samples", "<f8");
  const auto mass = [&](std::int64_t node) { return weight[node] * impurity[node]; };
  estimator.ledger().charge(view.signature().features * sizeof(double));
  Numbers gains(view.signature().features);
  for (std::int64_t node = 0; node < view.nodes().size(); ++node) {
    if (left[node] != TreeView::kLeaf)
      gains[feature[node]] += mass(node) - mass(left[node]) - mass(right[node]);
  }
  for (double& gain : gains) gain /= weight[0];
  return gains;
}

/// `is_plain` is the mean of the trees' own, as before 0.20 and 0.21.
Numbers of_trees(const Value& model, bool is_plain) {
  const std::string name = class_of(model);
  if (model.find("tree_")) return scaled_to_one(gains_of(model));
  const bool is_boosted =
      name.find("GradientBoosting") != std::string::npos && !name.starts_with("Hist");
  const bool is_weighted = name.find("AdaBoost") != std::string::npos;
  if (!is_boosted && !is_weighted && !name.starts_with("RandomForest") &&
      !name.starts_with("ExtraTrees"))
    unchecked("the importances of {} have no native form", name);
  const std::vector<Value> trees = model["estimators_"].items();
  const Numbers weights =
      is_weighted ? numbers(model["estimator_weights_"]) : Numbers(trees.size(), 1);
  if (weights.size() < trees.size()) invalid("it has fewer weights than trees");
  Numbers total;
  for (std::size_t i = 0; i < trees.size(); ++i) {
    const Numbers own =
        is_boosted && !is_plain ? gains_of(trees[i]) : scaled_to_one(gains_of(trees[i]));
    total.resize(std::max(total.size(), own.size()));
    for (std::size_t feature = 0; feature < own.size(); ++feature)
      total[feature] += weights[i] * own[feature];
  }
  if (!is_plain && !is_weighted) return scaled_to_one(total);
  const double divisor = sum_of(weights);
  for (double& value : total) value /= divisor;
  return total;
}

}  // namespace

Numbers tree_importances(const Value& model) { return of_trees(model, false); }

Numbers importances_for(const Value& selector, const Value& model) {
  const auto getter = selector.find("importance_getter");
  if (getter && global_name(*getter) == "firkin.compat.feature_selection.mean_tree_importances")
    return of_trees(model, true);
  const std::string way = getter ? word(*getter) : "auto";
  if (way != "auto" && way != "coef_" && way != "feature_importances_")
    unchecked("its importance_getter has no native form");
  class_of(model);
  const auto stored = model.find_set("coef_");
  if (!stored) return tree_importances(model);
  const Table coefficients = matrix(*stored);
  const double order = coefficients.flat ? 1 : real(selector["norm_order"]);
  if (!(order > 0)) unchecked("its norm_order has no native form");
  Numbers norms(coefficients.columns);
  for (std::size_t row = 0; row < coefficients.rows; ++row) {
    for_each_stored(coefficients, row, [&](std::size_t column, double value) {
      double& norm = norms[column];
      norm = order == kInfinity ? std::max(norm, std::abs(value))
                                : norm + std::pow(std::abs(value), order);
    });
  }
  for (double& norm : norms)
    norm = rounded(order == kInfinity ? norm : std::pow(norm, 1 / order), coefficients.type);
  return norms;
}

}  // namespace firkin::predict
