#include <algorithm>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kModule = "sklearn.metrics._scorer";
constexpr const char* kRegression = "sklearn.metrics._regression";
constexpr const char* kOldScorers = "_PredictScorer _ProbaScorer _ThresholdScorer";
constexpr const char* kScored =
    "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV RFECV "
    "SequentialFeatureSelector LogisticRegressionCV RidgeCV RidgeClassifierCV "
    "HistGradientBoostingClassifier HistGradientBoostingRegressor";

/// The members of a list of scorers also name the results, so it becomes a dict that keeps them.
Edit renaming_scoring(const std::string& from, const std::string& to) {
  return [=](const Part& owner) {
    const Part scoring = owner.get("scoring");
    if (scoring.is(from)) owner.set("scoring", to);
    std::vector<std::pair<Part, Part>> named;
    if (scoring.kind() == Kind::Dict) {
      named = scoring.entries();
    } else if (scoring.is_list() || scoring.kind() == Kind::Set) {
      for (const Part& name : scoring.items()) named.emplace_back(name, name);
    }
    if (std::ranges::none_of(named, [&](const auto& each) { return each.second.is(from); })) return;
    Entries renamed;
    for (const auto& [name, scorer] : named) {
      renamed.emplace_back(name, scorer.is(from) ? Given(to) : Given(scorer));
    }
    owner.set("scoring", owner.make().dict(renamed));
  };
}

void names(Steps& steps) {
  for (const std::string loss :
       {"log_loss", "mean_absolute_error", "mean_squared_error", "median_absolute_error"}) {
    steps.at({0, 20}, kScored).up(renaming_scoring(loss, "neg_" + loss));
  }
  steps.at({0, 24}, kScored).up(renaming_scoring("brier_score_loss", "neg_brier_score"));
  // 1.6 and 1.7 take the old name only on its own.
  steps.at({1, 6}, kScored)
      .up(renaming_scoring("max_error", "neg_max_error"))
      .down(renaming_scoring("neg_max_error", "max_error"));
  steps.at({1, 8}, kScored).up(renaming_scoring("max_error", "neg_max_error"));
}

std::string metric_of(const Part& scorer) {
  const std::string name = scorer["_score_func"].dotted_name();
  return name.starts_with("sklearn.metrics.") ? name.substr(name.rfind('.') + 1) : "";
}

void set_keyword(const Part& scorer, const char* name, const std::optional<Given>& value) {
  Entries keywords;
  for (const auto& [key, item] : scorer["_kwargs"].entries()) {
    if (!key.is(name)) keywords.emplace_back(key, item);
  }
  if (value) keywords.emplace_back(name, *value);
  scorer.set("_kwargs", scorer.make().dict(keywords));
}

/// These metrics took another mean by default. A scorer with no owner has no date to go by.
void keep_old_mean(const Part& scorer) {
  const std::string metric = metric_of(scorer);
  const bool is_dated = scorer.saved_by() != kOldestSource;
  if (!is_dated || scorer["_kwargs"].has("average_method")) return;
  if (metric == "adjusted_mutual_info_score") set_keyword(scorer, "average_method", "max");
  if (metric == "normalized_mutual_info_score") set_keyword(scorer, "average_method", "geometric");
}

void take_root_by_name(const Part& scorer) {
  const std::string metric = metric_of(scorer);
  const auto squared = scorer["_kwargs"].find("squared");
  if (!squared || !metric.starts_with("mean_squared_")) return;
  if (!squared->truth())
    scorer.set("_score_func", scorer.make().global(kRegression, "root_" + metric));
  set_keyword(scorer, "squared", std::nullopt);
}

void take_root_by_keyword(const Part& scorer) {
  const std::string metric = metric_of(scorer);
  if (!metric.starts_with("root_mean_squared_")) return;
  scorer.set("_score_func", scorer.make().global(kRegression, metric.substr(5)));
  set_keyword(scorer, "squared", false);
}

void merge_classes(const Part& scorer) {
  if (scorer.is_a("_ThresholdScorer")) {
    // The last is for regressors.
    scorer.set("_response_method",
               scorer.make().tuple({"decision_function", "predict_proba", "predict"}));
  } else {
    scorer.set("_response_method", scorer.is_a("_ProbaScorer") ? "predict_proba" : "predict");
  }
  scorer.become(kModule, "_Scorer");
}

void split_classes(const Part& scorer) {
  const Part methods = scorer["_response_method"];
  const Part first = methods.is_list() ? methods.item(0) : methods;
  const bool alone = !methods.is_list() || methods.size() == 1;
  if (first.is("decision_function") && (alone || methods.item(1).is("predict_proba"))) {
    scorer.become(kModule, "_ThresholdScorer");
  } else if (first.is("predict") || (first.is("predict_proba") && alone)) {
    scorer.become(kModule, first.is("predict") ? "_PredictScorer" : "_ProbaScorer");
  } else {
    scorer.refuse("that release has no scorer for its response_method");
  }
  scorer.drop("_response_method");
}

Edit refusing_metrics(const std::string& metrics) {
  return [=](const Part& scorer) {
    const std::string metric = metric_of(scorer);
    if (std::ranges::count(words_of(metrics), metric) == 0) return;
    scorer.refuse(fmt::format("it scores with {}, which that release lacks", metric));
  };
}

}  // namespace

void scorer_steps(Steps& steps) {
  names(steps);
  steps.at({0, 22}, kOldScorers).up(keep_old_mean);
  steps.at({0, 23}, kOldScorers).up(refusing_metrics("jaccard_similarity_score"));
  steps.at({0, 24}, kOldScorers).drops("_deprecation_msg");
  steps.at({1, 4}, kOldScorers).up(merge_classes);
  steps.at({1, 4}, "_Scorer").down(split_classes).down(take_root_by_keyword);
  steps.at({1, 5}, "_Scorer").down(refusing_metrics("d2_log_loss_score"));
  steps.at({1, 6}, "_Scorer _CurveScorer")
      .up(take_root_by_name)
      .up(if_fitted("_score_func", "_deprecation_msg", none))
      .drops_going_down("_deprecation_msg");
  steps.at({1, 8}, "_Scorer _CurveScorer")
      .removes("_deprecation_msg", none)
      .down(refusing_metrics("d2_brier_score"));
  // It is used only to route metadata, and each call that does so makes a new scorer.
  steps.at({1, 5}, "_PassthroughScorer").drops_going_down("_metadata_request");
  steps.at({1, 8}, "_PassthroughScorer").drops("_metadata_request");
}

}  // namespace firkin::migration
