#include <algorithm>

#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

/// Up to LightGBM 2.2.2 a random forest's average was its prediction, whatever the objective.
/// Nothing in the text tells that release from the next.
void require_same_link(std::string_view head) {
  constexpr std::string_view kKey = "\nobjective=";
  if (head.find("\naverage_output\n") == head.npos || head.find(kKey) == head.npos) return;
  std::string_view objective = head.substr(head.find(kKey) + kKey.size());
  objective = objective.substr(0, objective.find('\n'));
  if (!is_word_of(objective, "fair huber lambdarank mape quantile regression regression_l1")) {
    refuse("LightGBM before 2.3",
           "only some of those releases transform a random forest's average");
  }
}

NodeId model_text(const Form& saved) {
  std::string text = saved.text();
  if (text.starts_with("tree\nnum_class="))
    refuse("LightGBM before 2.0.12", "its format has changed");
  if (!text.starts_with("tree\nversion=v2\n")) return saved;
  require_same_link(std::string_view(text).substr(0, text.find("\nTree=")));
  // Until 2.2 nothing marked the end of the trees, or of any parameters, which were never read.
  const std::size_t end = text.rfind("\nfeature importances:\n");
  if (end == text.npos || text.find("\nend of trees\n") != text.npos) return saved;
  text.erase(std::min(text.find("\nparameters:\n", end), text.size()));
  return saved.add_text(text.insert(end, "end of trees\n"));
}

void booster(const Form& value) {
  Attributes state(value.only_state());
  const auto text = state.take_any("handle");
  if (!text) return;
  state.set_default("_handle", model_text(*text));
  state.rename("network", "_network");
  state.rename("_Booster__train_data_name", "_train_data_name");
  state.set_default("params", value.draft().dict({}));
  state.store_in(value);
}

bool has_feature_names(const Form& source) {
  const Form text = Attributes(source.only_state()).get("_handle");
  const std::string_view all = text.draft().text(text).value_or("");
  // The line comes early, and LightGBM makes up names for data that has none.
  return all.substr(0, 1024).find("\nfeature_names=Column_0") == all.npos;
}

void wrapper(const Form& value) {
  Attributes state(value.only_state());
  const Form source = state.get("_Booster");
  for (const auto name : {"_n_classes", "_n_features", "_best_iteration"}) {
    if (state.get(name).is_none()) state.set(name, value.add_int(-1));
  }
  if (state.get("_n_features_in").is_none()) state.set("_n_features_in", state.get("_n_features"));
  for (const auto name : {"_class_map", "_class_weight", "class_weight"})
    state.set_default(name, kNone);
  state.set_default("importance_type", value.add_text("split"));
  state.set_default("_fitted_with_feature_names",
                    boolean(!source.is_none() && has_feature_names(source)));
  if (!source.is_none()) state.set_default("fitted_", kTrue);
  state.drop("_fobj silent");
  state.store_in(value);
}

}  // namespace

void add_lightgbm(Table& table) {
  table.rule<booster>("lightgbm.basic", "Booster");
  table.rule<wrapper>("lightgbm.sklearn", "LGBMClassifier LGBMModel LGBMRanker LGBMRegressor");
}

}  // namespace firkin::pickle
