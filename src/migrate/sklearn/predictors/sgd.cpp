#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

constexpr std::string_view kAll =
    "PassiveAggressiveClassifier PassiveAggressiveRegressor Perceptron SGDClassifier "
    "SGDOneClassSVM SGDRegressor";
constexpr std::string_view kPassiveAggressive =
    "PassiveAggressiveClassifier PassiveAggressiveRegressor";

/// `n_iter` was an exact number of passes, and overruled the two parameters that replaced it.
void settle_passes(const Part& model) {
  if (const Part passes = model.get("n_iter"); !passes.is_none()) {
    model.set("max_iter", passes);
    model.set("tol", none);
  } else if (model.get("max_iter").is_none()) {
    model.set("max_iter", model.get("tol").is_none() ? 5 : 1000);
  }
}

/// Each fit makes its loss anew, so one that the other release lacks can go.
Edit dropping_loss(std::string classes) {
  return [classes = std::move(classes)](const Part& model) {
    if (model.get("_loss_function_").is_a(classes)) model.drop("_loss_function_");
  };
}

/// Since 1.9 `sparsify` leaves a regressor's weights with one axis, which older scipy cannot hold.
void unflatten_sparse_weights(const Part& model) {
  const Part weights = model.get("coef_");
  if (!weights.is_object() || weights["_shape"].size() != 1) return;
  const Part row = weights.copy();
  row.set("_shape", model.make().tuple({1, weights["_shape"].item(0)}));
  model.set("coef_", row);
}

/// 1.10 has only the two learning rates that these classes stood for.
void become_sgd(const Part& model) {
  const bool classifies = model.is_a("PassiveAggressiveClassifier");
  const char* plain_loss = classifies ? "hinge" : "epsilon_insensitive";
  model.set("learning_rate", model["loss"].is(plain_loss) ? "pa1" : "pa2");
  model.set("loss", plain_loss);
  model.set("penalty", none);
  model.rename("C", "eta0");
  const std::string name = classifies ? "SGDClassifier" : "SGDRegressor";
  model.become("sklearn.linear_model._stochastic_gradient", name);
  model.note("its class was removed, so it is now an " + name + " that learns in the same way");
}

}  // namespace

void sgd_steps(Steps& steps) {
  steps.at({0, 19}, kAll)
      .adds("max_iter", none)
      .adds("tol", none)
      .renames("loss_function", "loss_function_")
      .up(dropping_unset("coef_ classes_ t_ loss_function_ standard_coef_ average_coef_"));
  steps.at({0, 20}, kAll)
      .adds("early_stopping", false)
      .adds("validation_fraction", 0.1)
      .adds("n_iter_no_change", 5);
  steps.at({0, 21}, kAll).up(settle_passes).removes("n_iter", none).drops("_max_iter _tol");
  steps.at({0, 23}, kAll)
      .renames("standard_coef_", "_standard_coef")
      .renames("standard_intercept_", "_standard_intercept")
      .renames("average_coef_", "_average_coef")
      .renames("average_intercept_", "_average_intercept");
  basics(steps, kAll, "coef_");
  steps.at({1, 2}, kAll)
      .retires("loss", "squared_loss", "squared_error")
      .retires("penalty", "none", none)
      .retires("penalty", "None", none)
      .retires("penalty", "L1", "l1")
      .retires("penalty", "L2", "l2");
  steps.at({1, 3}, "SGDClassifier").retires("loss", "log", "log_loss");
  steps.at({1, 4}, kAll).renames("loss_function_", "_loss_function_");
  steps.at({1, 6}, kAll)
      .up(dropping_loss("Huber Log SquaredLoss"))
      .down(dropping_loss("CyHalfBinomialLoss CyHalfSquaredError CyHuberLoss"));
  steps.at({1, 7}, kAll).retires("average", 0, false).down([](const Part& model) {
    if (model.get("l1_ratio").is_none()) model.set("l1_ratio", 0.15);
  });

  // `eta0` must now be positive, and took over from the passive-aggressive step size.
  steps.at({1, 8}, kAll).retires("eta0", 0, 0.01);
  steps.at({1, 8}, kPassiveAggressive).up([](const Part& model) { model.set("eta0", model["C"]); });
  steps.at({1, 8}, "Perceptron SGDClassifier SGDOneClassSVM SGDRegressor")
      .up([](const Part& model) {
        if (model.get("learning_rate").is_any({"pa1", "pa2"})) model.rename("C", "eta0");
        model.drop("C");
      })
      .down([](const Part& model) {
        const bool is_passive = model.get("learning_rate").is_any({"pa1", "pa2"});
        model.set("C", is_passive ? Given(model["eta0"]) : Given(1.0));
      });

  steps.at({1, 9}, kAll).down(unflatten_sparse_weights);
  declare_pinned(steps, "linear_model", "linear_model._stochastic_gradient", "SGDClassifier",
                 "its probabilities for a row that is far from every class");
  changes_answers(steps, {1, 9}, "SGDClassifier", [](const Part& model) {
    return class_count(model) > 2 && model.get("loss").is("log_loss");
  });
  steps.at({1, 10}, kPassiveAggressive).up(become_sgd);
}

}  // namespace firkin::migration::predictors
