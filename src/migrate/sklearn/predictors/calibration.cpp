#include "models/calibration.h"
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

/// From 1.10 curves take a classifier's probabilities or their logits, if it has any.
bool may_have_probabilities(const Part& model) {
  const Part folds = model.get("calibrated_classifiers_");
  return !folds.is_none() && folds.size() != 0 &&
         !has_only_margins(folds.item(0)["estimator"].class_name());
}

void keep_raw_scores(const Part& model) {
  if (!may_have_probabilities(model)) return;
  model.keep_as("RawScoreCalibratedClassifierCV");
  model.set("_takes_raw_scores", true);
}

void require_raw_scores(const Part& model) {
  if (may_have_probabilities(model) && !model.get("_takes_raw_scores").truth())
    model.refuse("its curves may take probabilities or logits, which that release would not give");
  model.drop("_takes_raw_scores");
  model.stop_keeping();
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
  steps.compat({"firkin.compat.calibration", "RawScoreCalibratedClassifierCV",
                "sklearn.calibration", std::string(kOuter),
                "curves that take the decision function or the plain probabilities"});
  steps.at({1, 10}, kOuter).up(keep_raw_scores).down(require_raw_scores);

  steps.at({0, 24}, kInner)
      .renames("calibrators_", "calibrators")
      .renames("classes_", "classes")
      .drops("label_encoder_");
  steps.at({1, 2}, kInner).renames("base_estimator", "estimator");
  steps.at({1, 6}, kInner).down(thaw);
}

}  // namespace firkin::migration::predictors
