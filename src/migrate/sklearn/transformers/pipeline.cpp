#include <algorithm>
#include <unordered_set>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

/// In a list of named members, None used to stand for `word`.
Edit spelling_out_none(const std::string& name, const char* word) {
  return [=](const Part& owner) {
    std::vector<Given> members;
    bool changed = false;
    for (const Part& member : owner[name].items()) {
      const bool is_none = member.item(1).is_none();
      members.emplace_back(is_none ? owner.make().tuple({member.item(0), word}) : member);
      changed |= is_none;
    }
    if (changed) owner.set(name, owner.make().list(members));
  };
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
  steps.at({0, 21}, "Pipeline").up(spelling_out_none("steps", "passthrough"));
  steps.at({0, 21}, "Pipeline FeatureUnion").adds_for_fit("verbose", false);
  steps.at({0, 23}, "Pipeline AgglomerativeClustering FeatureAgglomeration").up(drop_bundled_cache);
  steps.at({1, 6}, "Pipeline").adds_for_fit("transform_input", none);
  steps.at({1, 8}, "Pipeline")
      .up([](const Part& pipeline) {
        // A subclass of the user's is left to decide for itself.
        if (pipeline.dotted_name() == "sklearn.pipeline.Pipeline" && would_seem_unfitted(pipeline)) {
          pipeline.keep_as("UncheckedPipeline");
        }
      })
      .down([](const Part& pipeline) { pipeline.stop_keeping(); });

  steps.at({0, 24}, "FeatureUnion").up(spelling_out_none("transformer_list", "drop"));
  steps.at({1, 5}, "FeatureUnion").adds("verbose_feature_names_out", true);
  steps.at({1, 9}, "FeatureUnion").drops_going_down("_transformers_feature_names_out");
}

}  // namespace firkin::migration
