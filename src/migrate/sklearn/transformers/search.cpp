#include <algorithm>
#include <cmath>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kSearches = "GridSearchCV RandomizedSearchCV";
constexpr const char* kHalving = "HalvingGridSearchCV HalvingRandomSearchCV";

/// 1 for the best; equal scores share a rank, and NaN comes last.
std::vector<std::int64_t> ranks_of(std::vector<double> scores) {
  std::ranges::replace_if(scores, [](double score) { return std::isnan(score); }, -kInfinity);
  std::vector<double> sorted = scores;
  std::ranges::sort(sorted, std::greater());
  std::vector<std::int64_t> ranks;
  ranks.reserve(scores.size());
  for (const double score : scores) {
    ranks.push_back(std::ranges::lower_bound(sorted, score, std::greater()) - sorted.begin() + 1);
  }
  return ranks;
}

/// Each of `grid_scores_` is a named tuple of the parameters, the mean score and the scores.
void tabulate_grid_scores(const Part& search) {
  const Maker make = search.make();
  std::vector<Given> candidates;
  std::vector<double> means;
  std::vector<std::vector<double>> scores;
  for (const Part& row : search["grid_scores_"].items()) {
    // Protocols 0 and 1 hold the plain tuple.
    const Part fields = row.find("value").value_or(row.slot(ObjectNode::kArgs));
    candidates.emplace_back(fields.item(0));
    means.push_back(fields.item(1).number());
    scores.push_back(fields.item(2).numbers());
  }
  if (scores.empty()) invalid("it has no candidates");
  const auto ranks = ranks_of(means);
  Entries results{{"params", make.list(candidates)}, {"mean_test_score", make.array(means)}};
  add_split_scores(results, make, scores);
  results.emplace_back("rank_test_score", make.integers(ranks, {}, "<i4"));
  search.set("cv_results_", make.dict(results));
  search.set("best_index_", std::ranges::find(ranks, 1) - ranks.begin());
  search.set("n_splits_", scores[0].size());
  search.drop("grid_scores_");
  search.note("grid_scores_ is now cv_results_");
}

void leave_grid_search_module(const Part& search) {
  if (!search.dotted_name().starts_with("sklearn.grid_search.")) return;
  search.become("sklearn.model_selection._search", search.class_name());
  search.set("return_train_score", false);
  if (search.has("grid_scores_")) tabulate_grid_scores(search);
}

void store_best(const Part& search) {
  if (!search.has("scorer_")) return;
  search.set_default("multimetric_", false);
  if (!search.has("best_index_")) return;
  const auto best = static_cast<std::size_t>(search["best_index_"].integer());
  search.set_default("best_params_", search["cv_results_"]["params"].item(best));
  search.set_default("best_score_", search["cv_results_"]["mean_test_score"].item(best));
}

/// 0.19 and 0.20 keep the results in a dict that warns when some keys are read.
void make_results_plain(const Part& search) {
  const Part results = search.get("cv_results_");
  if (!results.is_a("DeprecationDict")) return;
  const auto entries = results.entries();
  search.set("cv_results_", search.make().dict({entries.begin(), entries.end()}));
}

void note_fit_parameters(const Part& search) {
  if (search.get("fit_params").truth()) search.note("fit_params was dropped: pass them to fit");
}

/// Before 1.3 the estimator's own `score` was reached through a function.
void wrap_own_score(const Part& search) {
  if (search.get("scorer_").dotted_name() != "sklearn.metrics._scorer._passthrough_scorer") return;
  search.set("scorer_", search.make().object("sklearn.metrics._scorer", "_PassthroughScorer",
                                             {{"_estimator", search["estimator"]}}));
}

}  // namespace

void search_steps(Steps& steps) {
  const std::string all = fmt::format("{} {}", kSearches, kHalving);
  steps.at({0, 19}, kSearches).up(store_best);
  steps.at({0, 20}, kSearches).up(leave_grid_search_module);
  steps.at({0, 21}, kSearches)
      .up(make_results_plain)
      .up(note_fit_parameters)
      .removes("fit_params", none)
      .retires("return_train_score", "warn", true);
  steps.at({0, 22}, kSearches).retires("error_score", "raise-deprecating", "raise");
  steps.at({0, 22}, fmt::format("{} RFECV GraphLassoCV GraphicalLassoCV", kSearches))
      .retires("cv", "warn", 3)
      .retires("cv", none, 3);
  steps.at({0, 24}, kSearches).removes("iid", "deprecated");
  steps.at({1, 0}, kHalving).up([](const Part& search) {
    if (search["refit"].dotted_name().ends_with("_halving._refit_callable"))
      search.set("refit", true);
  });
  steps.at({1, 2}, all).up(collections_to_lists("scoring param_grid param_distributions"));
  steps.at({1, 3}, all).up(wrap_own_score);
  steps.at({1, 9}, kSearches).drops_going_down("_checked_cv_orig");

  // Old numpy could not pickle its masked arrays, so the results used a subclass.
  steps.at({1, 0}, "MaskedArray").up([](const Part& array) {
    array.become("numpy.ma", "MaskedArray");
  });
  steps.at({1, 5}, "FixedThresholdClassifier TunedThresholdClassifierCV").introduces();
  steps.at({1, 6}, "FixedThresholdClassifier").down(copying("estimator", "estimator_"));
  steps.at({1, 6}, "FrozenEstimator").introduces();
}

}  // namespace firkin::migration
