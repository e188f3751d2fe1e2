#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kPredictors = "CCA PLSCanonical PLSRegression";
constexpr const char* kAll = "CCA PLSCanonical PLSRegression PLSSVD";

void make_private(const Part& model) {
  for (const std::string name : {"x_mean", "x_std", "x_scores", "y_mean", "y_std", "y_scores"}) {
    model.rename(name + "_", "_" + name);
  }
  model.rename("norm_y_weights", "_norm_y_weights");
}

/// There is now a row for each target, as in linear models.
void turn_coefficients(const Part& model) {
  if (!model.has("coef_")) return;
  model.set("_coef_", model.make().transposed(model["coef_"]));
  model.set("intercept_", model["_y_mean"]);
  model.drop("coef_");
  model.note("coef_ now has a row for each target, not a column");
}

/// From 1.5 the coefficients apply to features that are centred but not scaled.
Edit rescaling_coefficients(bool upward) {
  return [=](const Part& model) {
    if (!model.has("coef_")) return;
    const Shape shape = model["coef_"].shape(2);
    const auto deviations = model["_x_std"].numbers();
    if (std::ssize(deviations) != shape[1]) invalid("its scales do not fit its coefficients");
    auto values = model["coef_"].numbers();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double deviation = deviations[i % deviations.size()];
      values[i] = upward ? values[i] / deviation : values[i] * deviation;
    }
    model.set("coef_", model.make().array(values, shape));
    if (model["scale"].truth()) model.note("coef_ was rescaled to give the same predictions");
  };
}

}  // namespace

void pls_steps(Steps& steps) {
  steps.at({0, 24}, kAll).up(make_private);
  inputs_from(steps, kAll, "x_weights_");
  outputs_from(steps, kAll, "x_weights_", 1);
  steps.at({1, 1}, kPredictors).up(turn_coefficients);
  steps.at({1, 1}, "PLSRegression")
      .up(copying("_x_scores", "x_scores_"))
      .up(copying("_y_scores", "y_scores_"));
  steps.at({1, 3}, kPredictors).renames("_coef_", "coef_").drops("_coef_warning");
  steps.at({1, 3, 1}, kPredictors)
      .up(if_fitted("coef_", "_predict_1d", false))
      .down([](const Part& model) {
        if (!model.get("_predict_1d").truth()) return;
        model.refuse("it predicts a vector, where that release gives a column");
      });
  steps.at({1, 5}, kPredictors)
      .up(rescaling_coefficients(true))
      .down(rescaling_coefficients(false));
}

}  // namespace firkin::migration
