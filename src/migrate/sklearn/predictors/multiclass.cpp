#include <algorithm>

#include "migrate/sklearn/predictors/edits.h"

// The estimators that wrap another: multiclass, multioutput and self-training.

namespace firkin::migration::predictors {
namespace {

constexpr const char* kOneVsRest = "OneVsRestClassifier";
constexpr const char* kOneVsOne = "OneVsOneClassifier";

bool is_fitted(const Part& model) { return model.has("estimators_"); }

bool picks_among_many(const Part& model) {
  const Part labels = model.get("label_binarizer_");
  return labels.is_object() && labels.get("y_type_").is("multiclass");
}

void one_vs_rest_steps(Steps& steps) {
  declare_pinned(steps, "multiclass", "multiclass", kOneVsRest,
                 "its release's ties, shapes, and probabilities for a row that no class claims");
  steps.at({0, 18, 1}, kOneVsRest).up([](const Part& model) {
    const auto labels = model.find("label_binarizer_");
    if (labels) model.set_default("classes_", (*labels)["classes_"]);
  });
  changes_answers(steps, {0, 19}, kOneVsRest, [](const Part& model) {
    return is_fitted(model) && model["estimators_"].size() == 1;
  });
  steps.at({1, 1}, kOneVsRest).adds("verbose", 0);
  changes_answers(steps, {1, 7}, kOneVsRest, picks_among_many);
  changes_answers(steps, {1, 8}, kOneVsRest, picks_among_many);
}

void one_vs_one_steps(Steps& steps) {
  declare_pinned(steps, "multiclass", "multiclass", kOneVsOne,
                 "its release's way to turn votes into scores and classes");
  steps.at({0, 19}, kOneVsOne).up([](const Part& model) {
    if (is_fitted(model)) model.set_default("pairwise_indices_", none);
  });
  changes_answers(steps, {0, 21}, kOneVsOne, is_fitted);
  // With a precomputed kernel, each member has only some of the columns.
  steps.at({0, 24}, kOneVsOne).up([count = taking_feature_count("estimators_")](const Part& model) {
    if (model.get("pairwise_indices_").is_none()) count(model);
  });
  changes_answers(steps, {1, 1}, kOneVsOne,
                  [](const Part& model) { return class_count(model) == 2; });
}

Part final_step(const Part& model) {
  if (!model.is_a("Pipeline")) return model;
  const Part stages = model["steps"];
  return stages.item(static_cast<std::size_t>(stages.size() - 1)).item(1);
}

void gather_classes(const Part& model) {
  if (!is_fitted(model)) return;
  std::vector<Given> classes;
  for (const Part& member : model["estimators_"].items()) {
    const auto own = final_step(member).find("classes_");
    if (!own) return;
    classes.emplace_back(*own);
  }
  model.set_default("classes_", model.make().list(classes));
}

bool has_multiclass_link(const Part& chain) {
  if (!is_fitted(chain)) return false;
  return std::ranges::any_of(chain["estimators_"].items(), [](const Part& member) {
    return class_count(final_step(member)) > 2;
  });
}

void multioutput_steps(Steps& steps) {
  declare_pinned(steps, "multiclass", "multioutput", "MultiOutputClassifier",
                 "its probabilities in one array, with the outputs last");
  changes_answers(steps, {0, 19}, "MultiOutputClassifier", is_fitted);
  steps.at({0, 22}, "MultiOutputClassifier").up(gather_classes);

  const std::string_view chains = "ClassifierChain RegressorChain";
  steps.at({1, 2}, chains).adds("verbose", false);
  steps.at({1, 5}, "ClassifierChain")
      .adds("chain_method", "predict")
      .up([](const Part& chain) {
        if (is_fitted(chain)) chain.set("chain_method_", "predict");
      })
      .drops_going_down("chain_method_");
  declare_pinned(steps, "multiclass", "multioutput", "ClassifierChain",
                 "the second class's probability for an output with more than two");
  changes_answers(steps, {1, 5}, "ClassifierChain", has_multiclass_link);
  renames_parameter(steps, chains, "base_estimator", "estimator", {1, 7}, {1, 9});
}

}  // namespace

void multiclass_steps(Steps& steps) {
  one_vs_rest_steps(steps);
  one_vs_one_steps(steps);
  multioutput_steps(steps);
  steps
      .at({1, 0},
          "ClassifierChain MultiOutputClassifier MultiOutputRegressor OneVsRestClassifier "
          "OutputCodeClassifier RegressorChain")
      .up(taking_feature_count("estimators_"));

  declare_pinned(steps, "multiclass", "multiclass", "OutputCodeClassifier",
                 "its choice between classes that are equally near");
  changes_answers(steps, {1, 3}, "OutputCodeClassifier", is_fitted);

  const std::string_view self_training = "SelfTrainingClassifier";
  steps.at({1, 0}, self_training).up(taking_feature_count("base_estimator_"));
  steps.at({1, 6}, self_training).renames("base_estimator_", "estimator_");
  renames_parameter(steps, self_training, "base_estimator", "estimator", {1, 6}, {1, 8});
}

}  // namespace firkin::migration::predictors
