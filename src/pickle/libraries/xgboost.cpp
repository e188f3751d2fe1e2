#include <cmath>

#include "models/boosters/common.h"
#include "models/boosters/old_xgboost.h"
#include "models/boosters/xgboost_model.h"
#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

/// Parameters that some release's wrappers lack, and for which None means what they did.
constexpr std::string_view kLaterParameters =
    "booster callbacks colsample_bynode device early_stopping_rounds eval_metric "
    "feature_types feature_weights grow_policy importance_type interaction_constraints max_bin "
    "max_cat_threshold max_cat_to_onehot max_leaves monotone_constraints multi_strategy n_jobs "
    "num_parallel_tree random_state sampling_method tree_method validate_parameters verbosity";

constexpr std::string_view kOldRelease = "XGBoost before 1.6";

std::vector<std::string> texts_of(const Form& list) {
  std::vector<std::string> texts;
  for (const Form& item : list.items()) texts.push_back(item.text());
  return texts;
}

/// Until 1.4 the features' names were kept in Python, and made up for data that had none.
void add_python_parts(OldXgboost& model, const Attributes& state) {
  const auto names = texts_of(state.get("feature_names"));
  for (std::size_t i = 0; i < names.size() && model.feature_names.empty(); ++i) {
    if (names[i] == fmt::format("f{}", i)) continue;
    model.feature_names = names;
    model.feature_types = texts_of(state.get("feature_types"));
  }
  // Before 1.0, only these two tell how many trees each round grew.
  if (model.version[0] != 0 || !state.has("best_iteration") || !state.has("best_ntree_limit"))
    return;
  const std::int64_t last_round = state.get("best_iteration").integer();
  const std::int64_t trees = state.get("best_ntree_limit").integer();
  if (last_round >= 0 && last_round < trees && trees <= INT32_MAX &&
      trees % (last_round + 1) == 0) {
    model.parallel_trees = static_cast<std::int32_t>(trees / (last_round + 1));
  }
}

NodeId converted(const Form& handle, const Attributes& state) {
  // The parsed JSON takes some ten times the room of its text.
  handle.draft().budget().spend_bytes(16 * handle.bytes().size());
  try {
    OldXgboost model = read_old_xgboost(handle.bytes());
    add_python_parts(model, state);
    return handle.graph().add_text(Kind::ByteArray, write_xgboost_snapshot(model));
  } catch (const UncheckedModel& why) {
    refuse(kOldRelease, why.what());
  } catch (const InvalidModel& why) {
    invalid("in XGBoost's booster, {}", why.what());
  }
}

void booster(const Form& value) {
  Attributes state(value.only_state());
  const Form handle = state.take("handle");
  const NodeId snapshot = is_old_xgboost(handle.bytes()) ? converted(handle, state) : handle;
  // The snapshot now has these, and the class has properties by their names.
  state.drop("best_iteration best_score booster feature_names feature_types");
  value.draft().adapt(value, value.callee(), "xgboost.booster", {{"snapshot", snapshot}},
                      state.dict_or_none());
}

/// Before 1.4 a wrapper had its own idea of where training stopped. Now it asks the booster.
void require_same_stop(const Attributes& state, const XgboostModel& model) {
  std::vector<std::int64_t> version;
  for (const UbjsonValue& part : model.document().at("Config").at("version").items()) {
    version.push_back(part.integer());
  }
  if (version >= std::vector<std::int64_t>{1, 4} || model.round_starts().empty()) return;

  const auto all = std::ssize(model.trees());
  const std::int64_t limit =
      state.has("best_ntree_limit") ? state.get("best_ntree_limit").integer() : 0;
  const std::int64_t then = limit > 0 && limit < all ? std::min(limit * model.outputs(), all) : all;
  std::int64_t now = all;
  const UbjsonValue& attributes = model.document().at("Model").at("learner").at("attributes");
  if (const UbjsonValue* best = attributes.find("best_iteration")) {
    const auto round = static_cast<std::size_t>(best->count()) + 1;
    if (round < model.round_starts().size()) now = model.round_starts()[round];
  }
  if (now != then)
    refuse(kOldRelease,
           fmt::format("it predicted with {} trees where now it would use {}", then, now));
  if (then != all && !state.has("importance_type")) {
    refuse(
        kOldRelease,
        "it stopped early, which releases up to 0.72 ignored when they predicted and 0.80 did not");
  }
}

void agree_with_booster(Attributes& state) {
  const Form source = state.get("_Booster");
  if (!source.is_adapted("xgboost.booster")) return;
  const std::string_view snapshot = source.field("snapshot").bytes();
  source.draft().budget().spend_bytes(snapshot.size());
  const XgboostModel model(as_bytes(snapshot));
  require_same_stop(state, model);
  // For some objectives its meaning has changed, and `set_params` would put it in the booster.
  const Form given = state.get("base_score");
  const double now = model.base_score().front();
  const bool is_same =
      given.is(Kind::Float) && std::abs(given.number() - now) <= 1e-6 * std::abs(now);
  if (!given.is_none() && !is_same) state.set("base_score", source.graph().add_float(now));
}

bool is_range(const Form& labels) {
  if (labels.letter() != 'i' && labels.letter() != 'u') return false;
  std::int64_t next = 0;
  return std::ranges::all_of(labels.integers(),
                             [&](std::int64_t label) { return label == next++; });
}

void update_parameters(const Form& value, Attributes& state) {
  for (const auto& [from, to] : {std::pair{"nthread", "n_jobs"}, {"seed", "random_state"}}) {
    if (const Form given = state.take_or(from); !given.is_none()) state.set(to, given);
  }
  for (const auto name : split_words(kLaterParameters)) state.set_default(name, kNone);
  // Having one at all now means that it is fitted.
  if (state.get("_Booster").is_none()) state.drop("_Booster");
  state.set_default("enable_categorical", kFalse);
  if (state.get("missing").is_none()) state.set("missing", value.graph().add_float(NAN));
  if (state.get("objective").is_text("reg:linear"))
    state.set("objective", value.add_text("reg:squarederror"));
  if (state.get("tree_method").is_text("gpu_hist"))
    state.set("tree_method", value.add_text("hist"));
  state.rename("evals_result", "evals_result_");
  state.drop(
      "_estimator_type _features_count best_iteration best_ntree_limit best_score classes_ gpu_id "
      "n_features_in_ predictor silent use_label_encoder");
}

void wrapper(const Form& value) {
  Attributes state(value.only_state());
  // Callbacks became a parameter in 1.6.
  if (!state.has("callbacks")) agree_with_booster(state);
  update_parameters(value, state);
  // Until 1.6 a classifier encoded its labels. Now it takes and gives only their positions.
  if (const Form encoder = state.take_or("_le"); !encoder.is_none()) {
    const Form labels = Attributes(encoder.only_state()).take("classes_");
    if (!is_range(labels)) {
      state.set("_labels", labels);
      value.draft().remake(
          value, How::New,
          value.draft().global("firkin.compat.xgboost", "Labelled" + value.class_name()));
    }
  }
  state.store_in(value);
}

}  // namespace

void add_xgboost(Table& table) {
  table.rule<booster>("xgboost.core", "Booster");
  table.rule<wrapper>(
      "xgboost.sklearn",
      "XGBClassifier XGBModel XGBRFClassifier XGBRFRegressor XGBRanker XGBRegressor");
  table.taken_in("xgboost.compat", "XGBoostLabelEncoder");
  table.taken_in("sklearn.preprocessing.label", "LabelEncoder");
}

}  // namespace firkin::pickle
