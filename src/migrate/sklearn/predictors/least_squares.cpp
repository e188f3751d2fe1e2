#include <cmath>

#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

void coordinate_descent_steps(Steps& steps) {
  const std::string single = "ElasticNet Lasso MultiTaskElasticNet MultiTaskLasso";
  const std::string searching = "ElasticNetCV LassoCV MultiTaskElasticNetCV MultiTaskLassoCV";
  steps.at({0, 19}, single).up([](const Part& model) {
    if (model.get("coef_").is_none()) model.drop("coef_ intercept_");
  });
  steps.at({0, 19}, "ElasticNet Lasso").retires("precompute", "auto", false);
  keeps_three_folds(steps, searching);
  basics(steps, single + " " + searching, "coef_");
  steps.at({1, 2}, single + " " + searching).up(drop_normalize);

  // `alphas` took over from `n_alphas`, and may now be a count.
  const Edit merge_count = [](const Part& model) {
    if (!model.get("alphas").is_any({none, "warn"})) return;
    const Part count = model.get("n_alphas");
    model.set("alphas", count.is_number() ? Given(count) : Given(100));
  };
  steps.at({1, 7}, searching)
      .up(merge_count)
      .up([](const Part& model) { model.set("n_alphas", "deprecated"); })
      .down([merge_count](const Part& model) {
        merge_count(model);
        const Part alphas = model["alphas"];
        model.set("n_alphas", alphas.is_number() ? Given(alphas) : Given(100));
        if (alphas.is_number()) model.set("alphas", none);
      })
      .drops_going_down("_alphas");
  steps.at({1, 9}, searching).up(merge_count).removes("n_alphas", "deprecated").drops("_alphas");
}

void least_angle_steps(Steps& steps) {
  const std::string all =
      "Lars LarsCV LassoLars LassoLarsCV LassoLarsIC OrthogonalMatchingPursuit "
      "OrthogonalMatchingPursuitCV";
  steps.at({0, 19}, all).drops("method").renames("cv_mse_path_", "mse_path_");
  steps.at({0, 22}, "Lars LarsCV").up(dropping_fit_parameter("positive", {false}));
  keeps_three_folds(steps, "LarsCV LassoLarsCV OrthogonalMatchingPursuitCV");
  steps.at({0, 23}, "Lars LassoLars").adds("jitter", none).adds("random_state", none);
  steps.at({1, 0, 2}, "LassoLarsIC").adds("noise_variance", none);
  basics(steps, all, "coef_");
  steps.at({1, 2}, all).retires("normalize", "deprecated", true);
  steps.at({1, 4}, all).up(drop_normalize).removes("normalize", "deprecated");
}

void ridge_steps(Steps& steps) {
  const std::string searching = "RidgeCV RidgeClassifierCV";
  const std::string classifiers = "RidgeClassifier RidgeClassifierCV";
  const std::string all = "Ridge RidgeClassifier " + searching;
  steps.at({0, 24}, searching).adds("alpha_per_target", false);
  steps.at({1, 0}, "Ridge RidgeClassifier").adds("positive", false);
  // Until then it gave each row the one label with the best score, as it still does for classes.
  steps.at({1, 0, 2}, "RidgeClassifierCV").up([](const Part& model) {
    const auto labels = model.find("_label_binarizer");
    if (!labels || !labels->get("y_type_").is("multilabel-indicator")) return;
    const Part as_classes = labels->copy();
    as_classes.set("y_type_", "multiclass");
    model.set("_label_binarizer", as_classes);
    model.note("it still predicts one label for a row, although it was fitted on several");
  });
  basics(steps, all, "coef_");
  steps.at({1, 2}, all).up(drop_normalize);
  steps.at({1, 5}, searching).renames("cv_values_", "cv_results_").down([](const Part& model) {
    if (model.get("store_cv_values").is_none()) model.set("store_cv_values", false);
  });
  renames_parameter(steps, searching, "store_cv_values", "store_cv_results", {1, 5}, {1, 7});
  steps.at({1, 7}, searching).retires("store_cv_results", none, false);
  steps.at({1, 6}, classifiers).down([](const Part& model) {
    const Part weights = model.get("coef_");
    if (weights.is_array() && weights.shape().size() == 1) {
      model.set("coef_", model.make().reshaped(weights, {1, weights.size()}));
    }
  });
  steps.at({1, 8}, classifiers)
      .up([](const Part& model) {
        const auto labels = model.find("_label_binarizer");
        if (labels) model.set("classes_", (*labels)["classes_"]);
      })
      .drops_going_down("classes_");
  steps.at({1, 9}, "Ridge RidgeClassifier").down([](const Part& model) {
    const Part alpha = model.get("alpha");
    if (alpha.is_list()) model.set("alpha", model.make().array(alpha.numbers()));
  });
}

void robust_steps(Steps& steps) {
  steps.at({0, 19}, "RANSACRegressor").adds("max_skips", HUGE_VAL);
  steps.at({0, 20}, "RANSACRegressor").up(dropping_fit_parameter("residual_metric", {none}));
  steps.at({1, 0}, "RANSACRegressor").up(taking_feature_count("estimator_"));
  renames_parameter(steps, "RANSACRegressor", "base_estimator", "estimator", {1, 1}, {1, 3});
  steps.at({1, 2}, "RANSACRegressor")
      .retires("loss", "absolute_loss", "absolute_error")
      .retires("loss", "squared_loss", "squared_error")
      .up([](const Part& model) {
        // Only a LinearRegression still gets this number by default.
        const Part fitted = model.get("estimator_");
        const Part count = model.get("n_features_in_");
        if (model.get("min_samples").is_none() && !fitted.is_a("LinearRegression") &&
            count.is_integer() && count.integer() < INT32_MAX) {
          model.set("min_samples", count.integer() + 1);
        }
      });
  // One feature and no intercept left a bare number, which made each prediction a row.
  steps.at({0, 24}, "TheilSenRegressor").up([](const Part& model) {
    const Part weight = model.get("coef_");
    if (weight.is_number() || (weight.is_array() && weight.shape().empty())) {
      model.set("coef_", model.make().array(weight.numbers(), Shape{1, 1}));
    }
  });
  basics(steps, "HuberRegressor QuantileRegressor RANSACRegressor TheilSenRegressor", "coef_");
  steps.at({1, 2}, "TheilSenRegressor").drops("_max_subpopulation");
  steps.at({1, 6}, "TheilSenRegressor")
      .retires("copy_X", true, "deprecated")
      .retires("copy_X", false, "deprecated")
      .down([](const Part& model) { model.set("copy_X", true); });
  steps.at({1, 8}, "TheilSenRegressor").removes("copy_X", "deprecated");
  // scikit-learn refuses the old default solver under scipy 1.11 and later.
  for (const Release release : {Release{1, 3}, Release{1, 4}}) {
    steps.at(release, "QuantileRegressor")
        .retires("solver", "warn", "highs")
        .retires("solver", "interior-point", "highs");
  }
}

}  // namespace

void least_squares_steps(Steps& steps) {
  steps.at({0, 24}, "LinearRegression").adds("positive", false);
  steps.at({1, 1}, "LinearRegression").drops("_residues");
  basics(steps, "LinearRegression", "coef_");
  steps.at({1, 2}, "LinearRegression").up(drop_normalize);
  steps.at({1, 7}, "LinearRegression").adds_for_fit("tol", 1e-6);
  steps.at({0, 21}, "RandomizedLasso RandomizedLogisticRegression")
      .abandons("Its scores_ show which features it kept; select those by position.");
  coordinate_descent_steps(steps);
  least_angle_steps(steps);
  ridge_steps(steps);
  robust_steps(steps);
}

}  // namespace firkin::migration::predictors
