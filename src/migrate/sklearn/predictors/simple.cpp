#include "migrate/sklearn/predictors/edits.h"

// The small families: dummies, isotonic and kernel ridge regression, and label propagation.

namespace firkin::migration::predictors {
namespace {

/// Before 0.22, a dummy that was fitted on a column answered with one.
void keep_column(const Part& dummy) {
  if (!dummy.get("output_2d_").truth() || !dummy.get("n_outputs_").is(1)) {
    return dummy.drop("output_2d_");
  }
  dummy.keep_as("Column" + dummy.class_name());
  for (const std::string_view name : words_of("classes_ n_classes_ class_prior_")) {
    if (dummy.has(name)) dummy.set(name, dummy[name].item(0));
  }
}

void dummy_steps(Steps& steps) {
  const std::string_view both = "DummyClassifier DummyRegressor";
  for (const std::string_view name : words_of(both)) {
    const std::string base(name);
    steps.compat({"firkin.compat.dummy", "Column" + base, "sklearn.dummy", base,
                  "predicting a column when it was fitted on one"});
  }
  steps.at({0, 22}, both).up(keep_column);
  steps.at({0, 22}, "DummyClassifier").up([](const Part& dummy) {
    if (dummy.has("classes_")) dummy.set("_strategy", dummy["strategy"]);
  });
  steps.at({0, 24}, "DummyClassifier").retires("strategy", "warn", "stratified");
  steps.at({1, 0}, both).up(dropping_unset("n_features_in_"));
}

}  // namespace

void simple_steps(Steps& steps) {
  dummy_steps(steps);

  steps.at({0, 23}, "IsotonicRegression").drops("_X_ _y_");
  steps.at({0, 24}, "IsotonicRegression")
      .renames("_necessary_X_", "X_thresholds_")
      .renames("_necessary_y_", "y_thresholds_");

  // 0.18 never passed `gamma` on to this kernel.
  steps.at({0, 19}, "KernelRidge").up([](const Part& model) {
    if (model.get("kernel").is("chi2")) model.set("gamma", 1.0);
  });
  basics(steps, "KernelRidge", "X_fit_");

  steps.at({0, 21}, "LabelPropagation").up([](const Part& model) { model.set("alpha", none); });
  basics(steps, "LabelPropagation LabelSpreading", "X_");
}

}  // namespace firkin::migration::predictors
