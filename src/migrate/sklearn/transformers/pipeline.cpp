#include <algorithm>
#include <unordered_set>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

/// Replaces the members of a Pipeline or FeatureUnion for which `replacement` gives something.
void replace_members(
    const Part& owner,
    const std::function<std::optional<Given>(const Part&, bool is_last)>& replacement) {
  const char* name = owner.is_a("Pipeline") ? "steps" : "transformer_list";
  const auto old = owner[name].items();
  std::vector<Given> members;
  bool changed = false;
  for (const Part& named : old) {
    const auto other = replacement(named.item(1), members.size() + 1 == old.size());
    members.emplace_back(other ? owner.make().tuple({named.item(0), *other}) : named);
    changed |= other.has_value();
  }
  if (changed) owner.set(name, owner.make().list(members));
}

Edit spelling_out_none(const char* word) {
  return [=](const Part& owner) {
    replace_members(owner, [=](const Part& member, bool /*is_last*/) {
      return member.is_none() ? std::optional<Given>(word) : std::nullopt;
    });
  };
}

Part selector_over(const Part& model) {
  Part selector = model.make().estimator(
      "sklearn.feature_selection._from_model", "SelectFromModel",
      {{"estimator", model}, {"threshold", none}, {"prefit", false}, {"norm_order", 1}});
  if (!model.get("coef_").is_none() || !model.get("tree_").is_none() ||
      extent(model.get("estimators_"), 0).value_or(0) != 0) {
    selector.set("estimator_", model);
  }
  return selector;
}

/// In 0.18 these predictors also had a `transform`, which selected the important features.
void wrap_selecting_predictors(const Part& owner) {
  replace_members(owner, [&](const Part& member, bool is_last) -> std::optional<Given> {
    const bool selects = member.is_a(
        "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor "
        "ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier "
        "GradientBoostingRegressor LinearSVC LogisticRegression LogisticRegressionCV Perceptron "
        "RandomForestClassifier RandomForestRegressor SGDClassifier SGDRegressor");
    if (!selects || (is_last && owner.is_a("Pipeline"))) return std::nullopt;
    owner.note("a predictor that selected features is now inside a SelectFromModel");
    return selector_over(member);
  });
}

void drop_bundled_cache(const Part& owner) {
  const Part memory = owner.get("memory");
  if (!memory.dotted_name().starts_with("sklearn.externals.joblib.")) return;
  owner.set("memory", none);
  if (!memory.get("cachedir").is_none() || !memory.get("location").is_none()) {
    owner.note("its cache on disk was switched off");
  }
}

/// Whether this is the user's own transformer, and has nothing that marks it as fitted.
bool shows_no_fit(const Part& step) {
  const std::string type = step.dotted_name();
  const auto is_from = [&](const char* library) { return type.starts_with(library); };
  if (!step.is_object() || !step.class_name().empty() || is_from("xgboost.") ||
      is_from("lightgbm.")) {
    return false;
  }
  const Part state = step.slot(ObjectNode::kState);
  if (state.kind() != Kind::Dict) return state.is_none();
  return std::ranges::none_of(state.entries(), [](const auto& entry) {
    return entry.first.is_text() && entry.first.text().ends_with('_');
  });
}

/// From 1.8 a pipeline does nothing unless its last step shows that it was fitted.
bool would_seem_unfitted(const Part& pipeline) {
  std::unordered_set<NodeId> seen;
  for (std::vector<Part> pending{pipeline}; !pending.empty();) {
    const Part step = pending.back();
    pending.pop_back();
    if (!seen.insert(step.id()).second) continue;
    if (step.is_a("FeatureUnion")) {
      for (const Part& member : step["transformer_list"].items()) pending.push_back(member.item(1));
    } else if (step.is_a("Pipeline") && step.kept_as().empty()) {
      auto members = step["steps"].items();
      std::erase_if(members, [](const Part& member) { return member.item(1).is("passthrough"); });
      if (!members.empty()) pending.push_back(members.back().item(1));
    } else if (shows_no_fit(step)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void pipeline_steps(Steps& steps) {
  steps.compat({"firkin.compat.pipeline", "UncheckedPipeline", "sklearn.pipeline", "Pipeline",
                "running although its last step does not show that it was fitted"});
  steps.at({0, 19}, "Pipeline").adds_for_fit("memory", none);
  steps.at({0, 19}, "Pipeline FeatureUnion").up(wrap_selecting_predictors);
  steps.at({0, 21}, "Pipeline").up(spelling_out_none("passthrough"));
  steps.at({0, 21}, "Pipeline FeatureUnion").adds_for_fit("verbose", false);
  steps.at({0, 23}, "Pipeline AgglomerativeClustering FeatureAgglomeration").up(drop_bundled_cache);
  steps.at({1, 6}, "Pipeline").adds_for_fit("transform_input", none);
  steps.at({1, 8}, "Pipeline")
      .up([](const Part& pipeline) {
        if (is_library_class(pipeline) && would_seem_unfitted(pipeline)) {
          pipeline.keep_as("UncheckedPipeline");
        }
      })
      .down([](const Part& pipeline) { pipeline.stop_keeping(); });

  steps.at({0, 24}, "FeatureUnion").up(spelling_out_none("drop"));
  steps.at({1, 5}, "FeatureUnion").adds("verbose_feature_names_out", true);
  steps.at({1, 10}, "Pipeline").down([](const Part& pipeline) {
    const Part names = pipeline.get("transform_input");
    if (names.kind() != Kind::Tuple) return;
    const bool is_default = names.size() == 1 && names.item(0).is("X_val");
    pipeline.set("transform_input",
                 is_default ? Given(none) : Given(pipeline.make().list(givens(names.items()))));
  });
  steps.at({1, 9}, "FeatureUnion").drops_going_down("_transformers_feature_names_out");
}

}  // namespace firkin::migration
