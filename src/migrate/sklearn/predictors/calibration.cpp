#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

constexpr std::string_view kOuter = "CalibratedClassifierCV";
constexpr std::string_view kInner = "_CalibratedClassifier";

void count_features(const Part& model) {
  const Part folds = model.get("calibrated_classifiers_");
  if (folds.is_none() || folds.size() == 0 || model.has("n_features_in_")) return;
  const Part count = folds.item(0)["base_estimator"].get("n_features_in_");
  if (count.is_integer()) model.set("n_features_in_", count);
}

// A FrozenEstimator took the place of cv="prefit".
void freeze(const Part& model) {
  if (!model.get("cv").is("prefit")) return;
  const Part estimator = model["estimator"];
  if (!estimator.is_a("FrozenEstimator")) {
    model.set("estimator", model.make().estimator("sklearn.frozen._frozen", "FrozenEstimator",
                                                  {{"estimator", estimator}}));
  }
  model.set("cv", none);
  model.set("ensemble", "auto");
  model.note("cv='prefit' is now a FrozenEstimator around the classifier");
}

bool thaw(const Part& holder) {
  const Part estimator = holder.get("estimator");
  if (!estimator.is_a("FrozenEstimator")) return false;
  holder.set("estimator", estimator["estimator"]);
  return true;
}

/// From 1.10 a classifier with no decision function gives a curve the logits of its probabilities.
void refuse_curves_over_probabilities(const Part& fold) {
  const Part estimator = fold["estimator"];
  const bool has_scores = estimator.has("coef_") || estimator.has("support_vectors_");
  if (!has_scores && !fold["method"].is("isotonic"))
    fold.refuse("its curves may have been fitted to probabilities, and would now be given logits");
}

}  // namespace

void calibration_steps(Steps& steps) {
  keeps_three_folds(steps, kOuter);
  steps.at({0, 24}, kOuter).adds("ensemble", true).adds("n_jobs", none);
  steps.at({1, 0}, kOuter).up(count_features);
  renames_parameter(steps, kOuter, "base_estimator", "estimator", {1, 2}, {1, 4});
  steps.at({1, 6}, kOuter).down([](const Part& model) {
    if (thaw(model)) model.set("cv", "prefit");
    if (model.get("ensemble").is("auto")) model.set("ensemble", true);
  });
  steps.at({1, 8}, kOuter).up(freeze).down([](const Part& model) {
    if (model.get("method").is("temperature")) {
      model.refuse("it uses method='temperature', which that release lacks");
    }
  });
  steps.at({1, 8}, "_TemperatureScaling").introduces();
  steps.at({1, 10}, kInner).up(refuse_curves_over_probabilities);

  steps.at({0, 24}, kInner)
      .renames("calibrators_", "calibrators")
      .renames("classes_", "classes")
      .drops("label_encoder_");
  steps.at({1, 2}, kInner).renames("base_estimator", "estimator");
  steps.at({1, 6}, kInner).down(thaw);
}

}  // namespace firkin::migration::predictors
