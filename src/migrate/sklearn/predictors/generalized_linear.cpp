#include <cmath>

#include "migrate/sklearn/losses.h"
#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

constexpr std::string_view kAll = "GammaRegressor PoissonRegressor TweedieRegressor";

/// The loss `name`, for a distribution of this Tweedie power.
Part tweedie_loss(const Maker& make, const std::string& name, double power, bool has_log_link) {
  // These two have the same links and ranges of predictions.
  Part loss = make_loss(make, has_log_link ? "HalfPoissonLoss" : "HalfSquaredError");
  loss.become("sklearn._loss.loss", name);
  std::vector<Given> compiled_with;
  if (name.starts_with("HalfTweedie")) compiled_with.emplace_back(power);
  loss.set("closs", make.call("sklearn._loss._loss", "Cy" + name, compiled_with));
  loss["interval_y_true"].set("low", power > 0 ? 0 : -HUGE_VAL);
  loss["interval_y_true"].set("low_inclusive", power > 0 && power < 2);
  if (power != 0) loss["interval_y_pred"].set("low", 0.0);
  return loss;
}

bool is_log(const Part& link) {
  if (!link.is_a("IdentityLink LogLink")) link.refuse("its link is neither the identity nor log");
  return link.is_a("LogLink");
}

Part loss_for(const Part& model) {
  const bool has_log_link = is_log(model["_link_instance"]);
  const Maker make = model.make();
  if (model.is_a("PoissonRegressor")) return tweedie_loss(make, "HalfPoissonLoss", 1, has_log_link);
  if (model.is_a("GammaRegressor")) return tweedie_loss(make, "HalfGammaLoss", 2, has_log_link);
  return tweedie_loss(make, has_log_link ? "HalfTweedieLoss" : "HalfTweedieLossIdentity",
                      model["power"].number(), has_log_link);
}

}  // namespace

void generalized_linear_steps(Steps& steps) {
  basics(steps, kAll, "coef_");
  steps.at({1, 1}, kAll)
      .up([](const Part& model) {
        if (model.has("_link_instance")) model.set("_base_loss", loss_for(model));
        const Part link = model.get("link");
        if (link.is_object()) model.set("link", is_log(link) ? "log" : "identity");
      })
      .drops("_family_instance _link_instance");
  steps.at({1, 1}, "GammaRegressor PoissonRegressor").drops("link");
  steps.at({1, 2}, kAll).adds("solver", "lbfgs");
  steps.at({1, 10}, kAll).down(name_solver).adds_for_fit("l1_ratio", 0.0);
}

}  // namespace firkin::migration::predictors
