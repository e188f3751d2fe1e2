#include <algorithm>
#include <array>
#include <cmath>

#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"
#include "migrate/sklearn/gradient_boosting_init.h"
#include "migrate/sklearn/losses.h"
#include "migrate/sklearn/tree.h"

namespace firkin::migration {
namespace {

/// Each loss before 1.4, and from then on.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kLossNames{{
    {"LeastSquaresError", "HalfSquaredError"},
    {"LeastAbsoluteError", "AbsoluteError"},
    {"HuberLossFunction", "HuberLoss"},
    {"QuantileLossFunction", "PinballLoss"},
    {"BinomialDeviance", "HalfBinomialLoss"},
    {"MultinomialDeviance", "HalfMultinomialLoss"},
    {"ExponentialLoss", "ExponentialLoss"},
}};

template <class Side>
auto loss_names(const Part& booster, Side side) {
  const auto* found = std::ranges::find(kLossNames, booster["_loss"].class_name(), side);
  if (found == kLossNames.end()) booster.refuse("its loss is not one of scikit-learn's");
  return *found;
}

void use_shared_loss(const Part& booster) {
  if (!booster.has("estimators_")) return;
  const std::string_view name =
      loss_names(booster, &decltype(kLossNames)::value_type::first).second;
  const std::int64_t trees = booster["estimators_"].shape(2)[1];
  const Part quantile = booster["_loss"].get("alpha");
  const double parameter = quantile.is_none() ? static_cast<double>(trees) : quantile.number();
  booster.set("_loss", make_loss(booster.make(), name, parameter));
  booster.set("n_trees_per_iteration_", trees);
  booster.drop("_n_classes");
}

void use_own_loss(const Part& booster) {
  if (!booster.has("estimators_")) return;
  const std::string_view name =
      loss_names(booster, &decltype(kLossNames)::value_type::second).first;
  const Part loss = booster.make().object("sklearn.ensemble._gb_losses", name,
                                          {{"K", booster["estimators_"].shape(2)[1]}});
  if (name.ends_with("LossFunction")) loss.set("alpha", booster["alpha"]);
  if (name == "HuberLossFunction") loss.set("gamma", none);
  if (name == "QuantileLossFunction") loss.set("percentile", booster["alpha"].number() * 100);
  booster.set("_loss", loss);
  booster.drop("n_trees_per_iteration_");
  if (const auto classes = booster.find("n_classes_")) booster.set("_n_classes", *classes);
}

/// A warm start goes on with the generator that the trees were given.
void prepare_to_resume(const Part& booster) {
  if (!booster.has("estimators_")) return;
  booster.set_default("n_estimators_", booster["estimators_"].shape(2)[0]);
  booster.set_default("_rng", booster["estimators_"].item(0).get("random_state"));
}

void add_unknown_oob_scores(const Part& booster) {
  if (!booster.has("oob_improvement_")) return;
  booster.set("oob_scores_", booster.make().filled({booster["oob_improvement_"].size()}, NAN));
  booster.set("oob_score_", double{NAN});
}

void retire_absolute_criterion(const Part& booster) {
  if (!booster.get("criterion").is_any({"mae", "absolute_error"})) return;
  booster.set("criterion", "friedman_mse");
  booster.note("criterion is now 'friedman_mse', which matters only to a new fit");
}

}  // namespace

void gradient_boosting_steps(Steps& steps) {
  const std::string classifier = "GradientBoostingClassifier";
  const std::string regressor = "GradientBoostingRegressor";
  const std::string both = classifier + " " + regressor;
  steps.compat({"firkin.compat.ensemble", std::string(kFirstGuessClassifier),
                "sklearn.ensemble._gb", classifier,
                "the way that its init estimator's answers became scores"});

  steps.at({0, 19}, both).up(dropping_unset("estimators_")).renames("n_features", "n_features_");
  growth_steps(steps, classifier, "sqrt");
  growth_steps(steps, regressor, 1.0);
  steps.at({0, 20}, both)
      .adds("n_iter_no_change", none)
      .adds("tol", 1e-4)
      .adds("validation_fraction", 0.1)
      .up(prepare_to_resume);
  steps.at({0, 21}, both).up(replace_init_estimators);
  steps.at({0, 22}, both).adds("ccp_alpha", 0.0);
  steps.at({0, 24}, both).removes("presort", "deprecated");
  steps.at({0, 24}, regressor).drops("n_classes_");
  steps.at({1, 1}, both).renames("loss_", "_loss").up(retire_absolute_criterion);
  steps.at({1, 2}, regressor)
      .retires("loss", "ls", "squared_error")
      .retires("loss", "lad", "absolute_error");
  steps.at({1, 3}, both).retires("loss", "deviance", "log_loss").up(add_unknown_oob_scores);
  steps.at({1, 4}, both).up(use_shared_loss).down(use_own_loss);
  steps.at({1, 4}, classifier).up(centre_first_guess).down(uncentre_first_guess);
  steps.at({1, 8}, classifier).up(keep_clipping).down(keep_clipping);
  steps.at({1, 9}, both)
      .respells("criterion", "friedman_mse", "deprecated")
      .retires("criterion", "squared_error", "deprecated");
}

}  // namespace firkin::migration
