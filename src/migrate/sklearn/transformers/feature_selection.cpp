#include <algorithm>
#include <cmath>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr double kSparseThreshold = 1e-5;

/// The model whose importances a SelectFromModel reads.
Part model_of(const Part& selector) {
  const bool prefit = selector["prefit"].truth() && selector.saved_by() < Release{1, 1};
  return prefit || !selector.has("estimator_") ? selector["estimator"] : selector["estimator_"];
}

/// As numpy's `isclose`, for a number or for all of an array.
bool is_pure_l1(const Part& ratio) {
  if (!ratio.is_number() && ratio.kind() != Kind::Array) return false;
  const auto ratios = ratio.kind() == Kind::Array ? ratio.numbers() : std::vector{ratio.number()};
  return std::ranges::all_of(ratios, [](double each) { return std::abs(each - 1) <= 1.001e-5; });
}

bool has_pure_l1_ratio(const Part& model) {
  return is_pure_l1(model.get("l1_ratio_")) || is_pure_l1(model.get("l1_ratio"));
}

/// The default threshold depends on whether the model is taken for a sparse one, and releases
/// differ on that.
Edit pinning_threshold(const std::string& classes, const Given& for_pure_l1) {
  return [=](const Part& selector) {
    const Part model = model_of(selector);
    if (selector["threshold"].is_none() && model.is_a(classes) && has_pure_l1_ratio(model)) {
      selector.set("threshold", for_pure_l1);
    }
  };
}

/// In 1.8 and 1.9 either a penalty or a share of L1 made it sparse, and the two could disagree.
Edit pinning_threshold_by_penalty(bool or_by_ratio) {
  return [=](const Part& selector) {
    const Part model = model_of(selector);
    if (!selector["threshold"].is_none() ||
        !model.is_a("LogisticRegression LogisticRegressionCV") ||
        model.get("penalty").is("deprecated"))
      return;
    const bool is_sparse =
        model.get("penalty").is("l1") || (or_by_ratio && has_pure_l1_ratio(model));
    selector.set("threshold", is_sparse ? Given(kSparseThreshold) : Given("mean"));
  };
}

void thresholds(Steps& steps) {
  const std::string multi_task = "MultiTaskElasticNet MultiTaskElasticNetCV";
  steps.at({1, 1, 2}, "SelectFromModel")
      .up(pinning_threshold("ElasticNet ElasticNetCV " + multi_task, "mean"));
  steps.at({1, 7}, "SelectFromModel")
      .up(pinning_threshold(multi_task, kSparseThreshold))
      .down(pinning_threshold(multi_task, "mean"));
  // 1.8's own steps rewrite the model's penalty.
  steps.at(after_all_fixes({1, 7}), "SelectFromModel").up(pinning_threshold_by_penalty(false));
  steps.at({1, 8}, "SelectFromModel")
      .down(pinning_threshold("LogisticRegression LogisticRegressionCV", kSparseThreshold));
  steps.at(after_all_fixes({1, 9}), "SelectFromModel").up(pinning_threshold_by_penalty(true));
}

void average_trees(const Part& selector) {
  selector.set("importance_getter",
               selector.make().global("firkin.compat.feature_selection", "mean_tree_importances"));
  selector.note(
      "importance_getter is now a function of firkin.compat.feature_selection, which "
      "gives the importances that it selected by");
}

/// A forest's importances used to sum to less than 1 if some of its trees had no split.
void keep_forest_importances(const Part& selector) {
  const Part model = model_of(selector);
  const bool is_forest = model.is_a(
      "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor");
  if (!is_forest || !model.has("estimators_") || !selector["threshold"].is_number()) return;
  const auto is_stump = [](const Part& tree) { return tree["tree_"]["node_count"].is(1); };
  if (std::ranges::any_of(model["estimators_"].items(), is_stump)) average_trees(selector);
}

Edit refusing_coefficients_of(const std::string& classes, const std::string& why) {
  return [=](const Part& selector) {
    const bool by_coefficients = selector["importance_getter"].is_any({"auto", "coef_"});
    if (by_coefficients && model_of(selector).is_a(classes)) selector.refuse(why);
  };
}

/// It selects anew on each call, so it depends on how its model's importances are computed.
void from_model(Steps& steps) {
  steps.at({0, 19}, "SelectFromModel").adds("norm_order", 1).drops("threshold_");
  steps.at({0, 20}, "SelectFromModel").adds("max_features", none).up([](const Part& selector) {
    if (model_of(selector).is_a("GradientBoostingClassifier GradientBoostingRegressor")) {
      average_trees(selector);
    }
  });
  steps.at({0, 21}, "SelectFromModel").up(keep_forest_importances);
  steps.at({0, 24}, "SelectFromModel").adds("importance_getter", "auto");
  steps.at({1, 1}, "SelectFromModel")
      .up(refusing_coefficients_of(
          "BernoulliNB CategoricalNB ComplementNB MultinomialNB OneVsRestClassifier",
          "it selects by coefficients that its model no longer has"));
  const Edit rescaled = refusing_coefficients_of(
      "CCA PLSCanonical PLSRegression", "it selects by coefficients whose scale changed in 1.5");
  steps.at({1, 5}, "SelectFromModel").up(rescaled).down(rescaled);
  thresholds(steps);
}

/// The greatest p-value that the Benjamini-Hochberg procedure accepts, counting from `first_rank`.
double greatest_accepted(std::vector<double> values, double alpha, std::size_t first_rank) {
  const double step = alpha / static_cast<double>(values.size());
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  double greatest = -1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] <= step * static_cast<double>(i + first_rank)) greatest = values[i];
  }
  return greatest;
}

void require_same_discoveries(const Part& selector) {
  const bool generic = selector.has("mode");
  if (selector.get("pvalues_").is_none() || (generic && !selector["mode"].is("fdr"))) return;
  const double alpha = selector[generic ? "param" : "alpha"].number();
  const auto values = selector["pvalues_"].numbers();
  if (greatest_accepted(values, alpha, 0) != greatest_accepted(values, alpha, 1)) {
    selector.refuse("that release miscounted the ranks of p-values, and so chose fewer features");
  }
}

void wrappers(Steps& steps) {
  steps.at({0, 20}, "RFECV").adds_for_fit("min_features_to_select", 1);
  steps.at({0, 24}, "RFE RFECV").adds_for_fit("importance_getter", "auto");
  steps.at({1, 0}, "RFECV").up([](const Part& selector) {
    if (!selector.has("grid_scores_")) return;
    selector.set("cv_results_",
                 selector.make().dict({{"mean_test_score", selector["grid_scores_"]}}));
    selector.drop("grid_scores_");
  });
  const Edit note_score = [](const Part& selector) {
    if (selector["scoring"].is_none()) return;
    selector.note("its score method follows scoring only from 1.6 on; predictions are unchanged");
  };
  steps.at({1, 6}, "RFECV").up(note_score).down(note_score);
  steps.at({1, 1}, "SequentialFeatureSelector").adds_for_fit("tol", none);
  steps.at({1, 3}, "SequentialFeatureSelector")
      .retires("n_features_to_select", none, "auto")
      .retires("n_features_to_select", "warn", "auto");
  inputs_from(steps, "RFE RFECV SequentialFeatureSelector", "support_");
}

}  // namespace

void feature_selection_steps(Steps& steps) {
  from_model(steps);
  wrappers(steps);
  steps.at({0, 18, 1}, "SelectFdr GenericUnivariateSelect").up(require_same_discoveries);
  inputs_from(steps,
              "GenericUnivariateSelect SelectFdr SelectFpr SelectFwe SelectKBest SelectPercentile",
              "scores_");
  inputs_from(steps, "VarianceThreshold", "variances_");
}

}  // namespace firkin::migration
