#include <algorithm>

#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

constexpr const char* kLinear = "LinearDiscriminantAnalysis";
constexpr const char* kQuadratic = "QuadraticDiscriminantAnalysis";

bool is_fitted(const Part& model) { return class_count(model) > 0; }

/// `fit` used to lower a count that was too high, and now refuses it.
void limit_components(const Part& model) {
  const Part asked = model.get("n_components");
  if (!is_fitted(model) || !asked.is_integer()) return;
  const std::int64_t most = std::min(class_count(model) - 1, matrix_shape(model["coef_"])[1]);
  if (asked.integer() > most) model.set("n_components", most);
}

/// A variance under `tol` used to bring only a warning, and now stops a fit.
void tolerate_small_variances(const Part& model) {
  if (!model.has("scalings_")) return;
  const double tolerance = model["tol"].number();
  for (const Part& variances : model["scalings_"].items()) {
    if (std::ranges::any_of(variances.numbers(), [&](double v) { return v <= tolerance; })) {
      model.note(
          "tol is now 0, since a new fit would refuse variances as small as these. If its features "
          "are collinear, its probabilities magnify rounding, and vary with the machine");
      return model.set("tol", 0.0);
    }
  }
}

void linear_steps(Steps& steps) {
  declare_pinned(steps, "discriminant_analysis", "discriminant_analysis", kLinear,
                 "its release's formulas for probabilities");
  steps.at({0, 18, 1}, std::string("LDA ") + kLinear).up([](const Part& model) {
    if (!model.has("coef_")) return;
    const Part asked = model.get("n_components");
    model.set_default("_max_components",
                      asked.is_none() ? Given(matrix_shape(model["coef_"])[1]) : Given(asked));
  });
  changes_answers(steps, {0, 21}, kLinear,
                  [](const Part& model) { return class_count(model) > 2; });
  steps.at({0, 23}, kLinear).up(limit_components);
  steps.at({0, 24}, kLinear).adds("covariance_estimator", none);
  changes_answers(steps, {0, 24}, kLinear, is_fitted);
  basics(steps, kLinear, "coef_");
  steps.at({1, 1}, kLinear).up([](const Part& model) {
    if (const auto count = model.find("_max_components")) model.set("_n_features_out", *count);
  });
}

void quadratic_steps(Steps& steps) {
  declare_pinned(steps, "discriminant_analysis", "discriminant_analysis", kQuadratic,
                 "its release's logarithm of a vanishing probability");
  steps.at({0, 19}, kQuadratic).renames("covariances_", "covariance_");
  steps.at({0, 21}, kQuadratic).up([](const Part& model) {
    model.set("store_covariance",
              model.get("store_covariance").truth() || model.get("store_covariances").truth());
    model.drop("store_covariances");
  });
  basics(steps, kQuadratic, "means_");
  changes_answers(steps, {1, 6}, kQuadratic, is_fitted);
  steps.at({1, 8}, kQuadratic)
      .adds_for_fit("solver", "svd")
      .adds_for_fit("shrinkage", none)
      .adds_for_fit("covariance_estimator", none)
      .up(tolerate_small_variances);
}

}  // namespace

void discriminant_steps(Steps& steps) {
  // Those are the last of 0.18, so that the steps of 0.19 meet the new classes.
  for (const auto& [alias, name] : {std::pair{"LDA", kLinear}, std::pair{"QDA", kQuadratic}}) {
    steps.at({0, 18, 99}, alias).up([name = name](const Part& model) {
      model.become("sklearn.discriminant_analysis", name);
    });
  }
  linear_steps(steps);
  quadratic_steps(steps);
}

}  // namespace firkin::migration::predictors
