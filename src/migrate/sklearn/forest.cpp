#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"
#include "migrate/sklearn/tree.h"

// Forests, bagging, and what all ensembles of one kind of member share.

namespace firkin::migration {
namespace {

void count_members_features(const Part& ensemble) {
  const Part members = ensemble.get("estimators_");
  if (members.is_none() || members.size() == 0) return;
  const Part count = members.item(0).get("n_features_in_");
  if (!count.is_none()) ensemble.set_default("n_features_in_", count);
}

/// An embedding has a column for each leaf.
void count_leaves(const Part& embedding) {
  if (!embedding.has("estimators_")) return;
  std::int64_t leaves = 0;
  for (const Part& member : embedding["estimators_"].items()) {
    leaves += (member["tree_"]["nodes"].size() + 1) / 2;
  }
  embedding.set("_n_features_out", leaves);
}

/// Bagging averages its members' probabilities if they have any, and otherwise counts votes.
Edit refusing_members(const std::string& classes) {
  return [=](const Part& bagging) {
    if (!bagging.has("estimators_")) return;
    for (const Part& member : bagging["estimators_"].items()) {
      if (!member.is_a(classes) || !member.kept_as().empty()) continue;
      bagging.refuse("its members give probabilities in one release and only votes in the other");
    }
  };
}

/// Which methods bagging offers depends on the unfitted pattern for its members.
void keep_plain_pattern(const Part& bagging) {
  if (!bagging.get("estimator_").is_a("NearestCentroid")) return;
  const Part pattern = bagging["estimator_"].copy();
  pattern.keep_as("PlainNearestCentroid");
  bagging.set("estimator_", pattern);
}

void template_steps(Steps& steps, const std::string& classes) {
  steps.at({0, 19}, classes).up(dropping_unset("estimators_"));
  steps.at({1, 2}, classes)
      .renames("base_estimator", "estimator")
      .renames("base_estimator_", "estimator_")
      .adds("base_estimator", "deprecated");
  // Only the first releases of 1.2 have this name.
  steps.at({1, 3}, classes).renames("_estimator", "estimator_");
  steps.at({1, 4}, classes)
      .up([](const Part& ensemble) {
        const Part old = ensemble.get("base_estimator");
        if (!old.is_any({none, "deprecated"})) ensemble.set("estimator", old);
      })
      .removes("base_estimator", "deprecated");
}

void bagging_steps(Steps& steps, const std::string& classes) {
  steps.at({0, 23}, classes).up(counting_features("n_features_"));
  steps.at({1, 0}, classes).up(counting_features("n_features_")).drops("n_features_");
  steps.at({1, 8}, classes)
      .up([](const Part& bagging) {
        if (bagging.has("estimators_")) bagging.set_default("_sample_weight", none);
      })
      .drops_going_down("_sample_weight")
      .down([](const Part& bagging) {
        if (bagging.get("max_samples").is_none()) bagging.set("max_samples", 1.0);
      });
}

}  // namespace

Edit passing_on(const std::string& name, bool passed) {
  return [=](const Part& forest) {
    std::vector<Given> names;
    for (const Part& each : forest["estimator_params"].items()) {
      if (!each.is(name)) names.emplace_back(each);
    }
    if (passed) names.emplace_back(name);
    forest.set("estimator_params", forest.make().tuple(names));
  };
}

void forest_steps(Steps& steps) {
  const std::string classifiers = "RandomForestClassifier ExtraTreesClassifier";
  const std::string regressors = "RandomForestRegressor ExtraTreesRegressor";
  const std::string predictors = classifiers + " " + regressors;
  const std::string forests = predictors + " RandomTreesEmbedding";
  const std::string bagging = "BaggingClassifier BaggingRegressor IsolationForest";
  const std::string boosting = "AdaBoostClassifier AdaBoostRegressor";

  template_steps(steps, forests + " " + bagging + " " + boosting);
  bagging_steps(steps, bagging);
  steps.at({0, 22}, "BaggingClassifier").up(refusing_members("RadiusNeighborsClassifier"));
  steps.at({1, 6}, "BaggingClassifier")
      .up(keep_plain_pattern)
      .down(refusing_members("NearestCentroid"));
  for (const Release release : {Release{0, 23}, Release{1, 0}}) {
    steps.at(release, boosting).up(count_members_features);
  }

  growth_steps(steps, classifiers, "sqrt");
  growth_steps(steps, regressors + " RandomTreesEmbedding", 1.0);
  steps.at({0, 19}, forests).up(passing_on("min_impurity_decrease", true));
  steps.at({0, 21}, "RandomTreesEmbedding").drops("criterion max_features");
  steps.at({0, 22}, forests).adds("max_samples", none).retires("n_estimators", "warn", 10);
  steps.at({0, 22}, predictors).adds("ccp_alpha", 0.0).up(passing_on("ccp_alpha", true));
  steps.at({1, 0}, forests).up(passing_on("min_impurity_split", false));
  steps.at({1, 1}, "RandomTreesEmbedding").up(count_leaves);
  steps.at({1, 4}, forests).drops_going_down("_n_samples _n_samples_bootstrap");
  steps.at({1, 4}, predictors)
      .adds_for_fit("monotonic_cst", none)
      .up(passing_on("monotonic_cst", true))
      .down(passing_on("monotonic_cst", false))
      .down([](const Part& forest) {
        if (!forest.has("estimators_")) return;
        for (const Part& member : forest["estimators_"].items()) refuse_missing_values(member);
      });
  steps.at({1, 9}, forests)
      .up([](const Part& forest) {
        if (forest.has("estimators_")) forest.set_default("_sample_weight", none);
      })
      .drops_going_down("_sample_weight");
  steps.at({1, 9}, regressors).retires("criterion", "friedman_mse", "squared_error");
}

}  // namespace firkin::migration
