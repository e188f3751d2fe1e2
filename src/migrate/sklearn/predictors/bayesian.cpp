#include <algorithm>

#include "migrate/sklearn/predictors/edits.h"

// The spread of a prediction is sqrt(x' sigma x + noise). Before 1.2, x was centred and scaled if
// the model was normalized; from then on it was the raw row; and since 1.9 it is centred.

namespace firkin::migration::predictors {
namespace {

constexpr std::string_view kBoth = "ARDRegression BayesianRidge";

void keep_centred(const Part& model) { model.keep_as("Centred" + model.class_name()); }

bool has_offset(const Part& model) {
  const auto offset = model.find("X_offset_");
  return offset && std::ranges::any_of(offset->numbers(), [](double x) { return x != 0; });
}

/// The scale of each feature that `sigma_` covers.
std::vector<double> scales_in_sigma(const Part& model) {
  std::vector<double> scales = model["X_scale_"].numbers();
  if (!model.is_a("ARDRegression")) return scales;
  const std::vector<double> precisions = model["lambda_"].numbers();
  if (precisions.size() != scales.size()) model.refuse("its lambda_ and X_scale_ differ in size");
  const double threshold = model["threshold_lambda"].number();
  std::vector<double> kept;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (precisions[i] < threshold) kept.push_back(scales[i]);
  }
  return kept;
}

void fold_scale_into_sigma(const Part& model) {
  if (!is_normalized(model) || !model.has("sigma_")) return;
  if (!model.has("X_scale_")) {
    model.drop("sigma_");
    model.note("sigma_ was dropped: its scale was never saved, so there is still no return_std");
    return;
  }
  const std::vector<double> scales = scales_in_sigma(model);
  const auto count = static_cast<std::int64_t>(scales.size());
  if (model["sigma_"].shape(2) != Shape{count, count}) {
    model.refuse("its sigma_ does not match its features");
  }
  std::vector<double> sigma = model["sigma_"].numbers();
  for (std::size_t i = 0; i < sigma.size(); ++i) {
    sigma[i] /= scales[i / scales.size()] * scales[i % scales.size()];
  }
  model.set("sigma_", model.make().array(sigma, Shape{count, count}));
  model.set("X_scale_", model.make().filled(model["X_scale_"].shape(1), 1));
  if (has_offset(model)) keep_centred(model);
}

void keep_raw_rows(const Part& model) {
  if (!model.kept_as().empty()) return model.stop_keeping();
  if (!model.has("sigma_")) return;
  if (has_offset(model)) model.note("X_offset_ is now zero, so that return_std is as it was");
  const Part weights = model["coef_"];
  model.set("X_offset_", model.make().filled(weights.shape(1), 0, weights.dtype()));
}

}  // namespace

void bayesian_steps(Steps& steps) {
  for (const std::string_view name : words_of(kBoth)) {
    const std::string base(name);
    steps.compat({"firkin.compat.linear_model", "Centred" + base, "sklearn.linear_model._bayes",
                  base, "a return_std that is measured from the training rows' mean"});
  }
  steps.at({0, 22}, "BayesianRidge").adds("alpha_init", none).adds("lambda_init", none);
  basics(steps, kBoth, "coef_");
  steps.at({1, 2}, kBoth).up(fold_scale_into_sigma).up(drop_normalize);
  renames_parameter(steps, kBoth, "n_iter", "max_iter", {1, 3}, {1, 5});
  steps.at({1, 5}, kBoth).retires("max_iter", none, 300);
  steps.at({1, 9}, kBoth).up(keep_raw_rows).down([](const Part& model) {
    if (has_offset(model)) keep_centred(model);
  });
}

}  // namespace firkin::migration::predictors
