#include <algorithm>
#include <array>

#include "models/tree.h"
#include "policy/catalog.h"
#include "policy/checks/checks.h"

// Trees, and the estimators that hand rows to them.

namespace firkin {
namespace {

void check_tree(const Value& tree) { const TreeView checked(tree); }

void check_histogram_tree(const Value& predictor) { const HistogramTreeView checked(predictor); }

void expect_features(const Value& member, std::int64_t features) {
  const std::int64_t own = member["n_features_in_"].integer();
  if (own != features)
    invalid("one of its members takes {} features, but would be given {}", own, features);
}

void check_decision_tree(const Value& estimator) {
  const auto tree = estimator.find("tree_");
  if (!tree) return;
  const TreeView::Signature signature(*tree);
  const std::int64_t features = estimator["n_features_in_"].integer();
  const std::int64_t outputs = estimator["n_outputs_"].integer();
  if (features != signature.features || outputs != std::ssize(signature.classes)) {
    invalid("it has {} features and {} outputs, but its tree has {} and {}", features, outputs,
            signature.features, signature.classes.size());
  }
  // Its encoder gives the tree a column for each of these flags.
  if (const auto flags = estimator.find_set("is_categorical_")) flags->expect_shape({features});
  if (!estimator.class_name().ends_with("Classifier")) return;
  // Mere disagreement ends in an error from numpy, so whoever trusts the class may still load it.
  const Value labels = estimator["classes_"];
  for (std::size_t output = 0; output < signature.classes.size(); ++output) {
    const Value own = outputs == 1 ? labels : labels.item(output);
    const std::int64_t count =
        own.is_array() ? own.size() : static_cast<std::int64_t>(own.item_count());
    if (count != signature.classes[output]) {
      unchecked("it has {} classes, but its tree has {}", count, signature.classes[output]);
    }
  }
}

void check_forest(const Value& forest) {
  const auto members = forest.find_set("estimators_");
  if (!members) return;
  for (const Value& member : members->items()) {
    const auto tree = member.find("tree_");
    if (!tree || tree->class_name() != "Tree") continue;
    expect_features(member, forest["n_features_in_"].integer());
    const TreeView::Signature signature(*tree);
    const auto outputs = forest.find("n_outputs_");
    if (outputs && outputs->integer() != std::ssize(signature.classes)) {
      unchecked("it has {} outputs, but one of its trees has {}", outputs->integer(),
                signature.classes.size());
    }
    const auto classes = forest.find("n_classes_");
    if (classes && signature.classes.size() == 1 && classes->integer() != signature.classes[0]) {
      unchecked("it has {} classes, but one of its trees has {}", classes->integer(),
                signature.classes[0]);
    }
  }
}

void check_bagging(const Value& ensemble) {
  const auto subsets = ensemble.find_set("estimators_features_");
  if (!subsets) return;
  for (const Value& columns : subsets->items()) {
    Integers(columns).expect_within(0, ensemble["n_features_in_"].integer());
  }
}

/// A class in `firkin.compat` counts as its base, whose group it is in.
bool is_one_of(const Value& object, std::initializer_list<std::string_view> names) {
  if (object.class_name().empty()) return false;
  const GlobalNode type(object.graph(), ObjectNode(object.graph(), object.id()).callee);
  const Entry* entry = find_entry(type.module, type.name);
  return entry != nullptr && std::ranges::any_of(names, [&](std::string_view name) {
           return entry->groups.contains(std::string("sklearn.").append(name));
         });
}

/// The columns of what `model` predicts, or of its probabilities, if firkin can be sure of them and
/// that there is a row for each input.
std::optional<std::int64_t> output_width(const Value& model, bool probabilities) {
  const auto is_single = [&] { return model["n_outputs_"].integer() == 1; };
  if (is_one_of(model, {"GradientBoostingClassifier", "GradientBoostingRegressor"})) {
    const std::int64_t trees = model["estimators_"].shape(2)[1];
    return probabilities && trees == 1 ? 2 : trees;
  }
  if (!probabilities) {
    if (is_one_of(model, {"DummyRegressor", "DecisionTreeRegressor", "RandomForestRegressor",
                          "ExtraTreesRegressor"})) {
      return is_single() ? std::optional(1) : std::nullopt;
    }
    const bool linear = is_one_of(model, {"LinearRegression", "Ridge", "Lasso", "ElasticNet"});
    return linear && model["coef_"].shape().size() == 1 && !model["intercept_"].is_array() &&
                   model["intercept_"].kind() != Kind::Object &&
                   model["intercept_"].kind() != Kind::List &&
                   model["intercept_"].kind() != Kind::Tuple
               ? std::optional(1)
               : std::nullopt;
  }
  if (is_one_of(model, {"LogisticRegression"})) {
    const std::int64_t rows = model["coef_"].shape(2)[0];
    model["intercept_"].expect_shape({rows});
    return rows == 1 ? 2 : rows;
  }
  if (is_one_of(model, {"DummyClassifier"}))
    model["class_prior_"].expect_shape({model["n_classes_"].integer()});
  const bool counted =
      is_one_of(model, {"DummyClassifier", "RandomForestClassifier", "ExtraTreesClassifier"});
  if (counted && is_single()) return model["n_classes_"].integer();
  if (model.class_name() != "DecisionTreeClassifier" || !is_single()) return std::nullopt;
  return std::min(model["n_classes_"].integer(), TreeView::Signature(model["tree_"]).classes[0]);
}

/// Native code adds each tree's value into the initial prediction, without looking at its shape.
void check_gradient_boosting(const Value& booster) {
  const auto stages = booster.find("estimators_");
  if (!stages) return;
  const std::int64_t per_stage = stages->shape(2)[1];
  for (const Value& member : stages->items()) {
    if (member.is_none()) continue;
    const TreeView::Signature signature(member["tree_"]);
    expect_features(member, booster["n_features_in_"].integer());
    if (signature.classes != std::vector<std::int64_t>{1})
      invalid("one of its trees has several outputs");
  }
  // In 1.3 the loss holds the count. An object that has both could be built for either release.
  const Value loss = booster["_loss"];
  const auto own_count = booster.find("n_trees_per_iteration_");
  for (const auto& count : {own_count, own_count ? loss.find("K") : loss["K"]}) {
    if (count && count->integer() != per_stage) {
      invalid("it has {} trees in each stage, but states {}", per_stage, count->integer());
    }
  }
  const bool classifier = booster.class_name().ends_with("Classifier");
  if (per_stage != 1 &&
      !(classifier && is_one_of(loss, {"HalfMultinomialLoss", "MultinomialDeviance"}))) {
    invalid("it has {} trees in each stage, but its loss is for one", per_stage);
  }
  const Value init = booster["init_"];
  if (init.is_text("zero")) return;
  const auto width = output_width(init, classifier);
  if (!width) unchecked("firkin cannot tell the shape of what its init estimator predicts");
  const std::int64_t expected = classifier && per_stage == 1 ? 2 : per_stage;
  if (*width != expected)
    invalid("its init estimator predicts {} columns instead of {}", *width, expected);
}

/// With categories, rows pass through a ColumnTransformer, which must give back every column.
void check_preprocessor(const Value& preprocessor, std::int64_t features) {
  const auto steps = preprocessor["transformers_"].items();
  const auto is_as_fitted = [&] {
    if (steps.size() < 2 || steps[0].item(1).class_name() != "OrdinalEncoder" ||
        steps[1].item(1).class_name() != "FunctionTransformer") {
      return false;
    }
    const Value function = steps[1].item(1)["func"];
    if (function.class_name() != "partial") return false;
    const Value target = function.state().item(0);
    return target.kind() == Kind::Global &&
           GlobalNode(target.graph(), target.id()).name == "check_array" &&
           function.state().item(1).item_count() == 0 &&
           !preprocessor.find_set("transformer_weights");
  };
  if (!is_as_fitted()) unchecked("its preprocessor is not the one that fit makes");
  steps[0].item(2).expect_shape({features});
  steps[1].item(2).expect_shape({features});
  const Elements encoded(steps[0].item(2));
  const Elements passed(steps[1].item(2));
  for (std::int64_t column = 0; column < features; ++column) {
    if (encoded.as<std::uint8_t>("|b1")[column] + passed.as<std::uint8_t>("|b1")[column] != 1) {
      invalid("its preprocessor does not pass column {} on exactly once", column);
    }
  }
}

void check_bins(const Value& mapper, std::int64_t features) {
  const std::int64_t bins = mapper["n_bins"].integer();
  if (bins > 256 || mapper["missing_values_bin_idx_"].integer() != bins - 1) {
    invalid("it has {} bins, and missing values are not in the last", bins);
  }
  mapper["is_categorical_"].expect_shape({features});
  mapper["n_bins_non_missing_"].expect_shape({features});
  Integers(mapper["n_bins_non_missing_"]).expect_within(0, bins);
  const auto thresholds = mapper["bin_thresholds_"].items();
  const auto fits = [bins](const Value& edges) { return edges.shape(1)[0] < bins; };
  if (std::ssize(thresholds) != features || !std::ranges::all_of(thresholds, fits)) {
    invalid("its bin thresholds do not fit {} features and {} bins", features, bins);
  }
}

void check_histogram_boosting(const Value& booster) {
  const auto stages = booster.find("_predictors");
  if (!stages) return;
  const std::int64_t features = booster["n_features_in_"].integer();
  if (const auto preprocessor = booster.find_set("_preprocessor"))
    check_preprocessor(*preprocessor, features);
  check_bins(booster["_bin_mapper"], features);
  const Integers is_categorical(booster["_bin_mapper"]["is_categorical_"]);
  const std::int64_t per_stage = booster["n_trees_per_iteration_"].integer();
  for (const Value& stage : stages->items()) {
    if (std::cmp_not_equal(stage.item_count(), per_stage)) {
      invalid("a stage has {} trees instead of {}", stage.item_count(), per_stage);
    }
    for (const Value& predictor : stage.items()) {
      const HistogramTreeView tree(predictor);
      if (tree.features_used() > features) {
        invalid("a tree splits on feature {}, but there are {}", tree.features_used() - 1,
                features);
      }
      for (const std::int64_t feature : tree.categorical_features()) {
        if (is_categorical[feature] == 0)
          invalid("a tree splits on the categories of feature {}, which has none", feature);
      }
    }
  }
}

}  // namespace

Checks sklearn_tree_checks() {
  return {{"tree", check_tree},
          {"histogram_tree", check_histogram_tree},
          {"decision_tree", check_decision_tree},
          {"forest", check_forest},
          {"bagging", check_bagging},
          {"gradient_boosting", check_gradient_boosting},
          {"histogram_boosting", check_histogram_boosting}};
}

}  // namespace firkin
