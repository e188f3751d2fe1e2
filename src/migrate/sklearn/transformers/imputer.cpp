#include <algorithm>
#include <cmath>
#include <numeric>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kCompat = "firkin.compat.impute";
constexpr const char* kBase = "sklearn.impute._base";

bool is_nan(const Part& part) { return part.is_number() && std::isnan(part.number()); }

/// SimpleImputer does the same only where it too works on floats, by column, and looks for NaN.
void replace_imputer(const Part& imputer) {
  if (imputer["missing_values"].is("NaN")) imputer.set("missing_values", kNaN);
  imputer.set("fill_value", none);
  imputer.set("add_indicator", false);
  if (imputer["axis"].is(0) && is_nan(imputer["missing_values"]) &&
      !imputer["strategy"].is("most_frequent")) {
    imputer.drop("axis");
    imputer.become(kBase, "SimpleImputer");
    imputer.note("the Imputer is now a SimpleImputer");
  } else {
    imputer.keep_as("NumericImputer");
  }
  if (imputer.has("statistics_")) imputer.set("indicator_", none);
}

Edit typed_as_statistics(const std::string& name) {
  return [=](const Part& imputer) {
    const auto statistics = imputer.find("statistics_");
    if (statistics) imputer.set_default(name, imputer.make().dtype(statistics->dtype()));
  };
}

/// 1.8 drops empty features under any strategy, and casts the statistics as it uses them.
void cast_statistics(const Part& imputer) {
  if (!imputer.has("_fill_dtype")) return;
  const std::string code = imputer["_fill_dtype"].dtype();
  const Part statistics = imputer["statistics_"];
  const bool has_gaps = std::ranges::any_of(statistics.items(), is_nan);
  if (has_gaps && imputer["strategy"].is("constant") && !imputer["keep_empty_features"].truth()) {
    imputer.refuse("it drops empty features, which that release keeps when it fills in a constant");
  }
  if (code[1] == 'f') {
    imputer.set("statistics_", imputer.make().array(statistics.numbers(), {}, code));
  } else if (code[1] != 'O' && !has_gaps) {
    imputer.set("statistics_", imputer.make().integers(statistics.integers(), {}, code));
  }
  imputer.drop("_fill_dtype");
}

void simple(Steps& steps) {
  steps.compat({kCompat, "NumericImputer", kBase, "SimpleImputer",
                "the old Imputer's axis and conversion to floats"});
  steps.at({0, 22}, "Imputer").up(replace_imputer);
  steps.at({0, 21}, "SimpleImputer")
      .adds("add_indicator", false)
      .up(if_fitted("statistics_", "indicator_", none));
  inputs_from(steps, "SimpleImputer", "statistics_");
  steps.at({1, 1, 1}, "SimpleImputer").up(typed_as_statistics("_fit_dtype"));
  steps.at({1, 3}, "SimpleImputer").removes("verbose", "deprecated");
  steps.at({1, 5}, "SimpleImputer").down([](const Part& imputer) {
    if (!imputer["strategy"].is_text()) {
      imputer.refuse("its strategy is a function, which that release does not allow");
    }
  });
  steps.at({1, 8}, "SimpleImputer")
      .up(typed_as_statistics("_fill_dtype"))
      .up([](const Part& imputer) {
        if (imputer["strategy"].is("constant")) imputer.set("keep_empty_features", true);
      })
      .down(cast_statistics);
}

/// 0.20 reported every feature if none was missing in training.
void list_indicated_features(const Part& indicator) {
  if (!indicator.has("features_")) return;
  if (indicator["features"].is("missing-only") && indicator["features_"].size() == 0) {
    indicator.set("features", "all");
    indicator.note("features is now 'all', since it reported every feature");
  }
  if (!indicator["features"].is("all")) return;
  auto features = indicator.make().filled({indicator["_n_features"].integer()}, 0).integers();
  std::iota(features.begin(), features.end(), 0);
  indicator.set("features_", indicator.make().integers(features));
}

void indicators(Steps& steps) {
  steps.at({0, 21}, "MissingIndicator").up(list_indicated_features);
  steps.at({0, 24}, "MissingIndicator").up(if_fitted("features_", "_precomputed", false));
  steps.at({1, 3}, "MissingIndicator").up(copying("_n_features", "n_features_in_"));
  // An imputer now hands its indicator a mask instead of the rows.
  steps.at({0, 24}, "SimpleImputer IterativeImputer KNNImputer").up([](const Part& imputer) {
    const Part indicator = imputer.get("indicator_");
    if (!indicator.is_none()) indicator.set("_precomputed", true);
  });
}

std::vector<double> initial_statistics(const Part& imputer) {
  return imputer["initial_imputer_"]["statistics_"].numbers();
}

bool is_fitted_iterative(const Part& imputer) { return !imputer.get("initial_imputer_").is_none(); }

void spread_limits(const Part& imputer) {
  for (const auto& [name, open] :
       {std::pair{"_min_value", -kInfinity}, {"_max_value", kInfinity}}) {
    const Part limit = imputer.get(name);
    if (!limit.is_number()) continue;
    const Shape shape{std::ssize(initial_statistics(imputer))};
    imputer.set(name, imputer.make().filled(shape, is_nan(limit) ? open : limit.number()));
  }
}

void mark_empty_features(const Part& imputer) {
  if (!is_fitted_iterative(imputer)) return;
  const bool keeps = imputer["keep_empty_features"].truth();
  std::vector<std::int64_t> empty;
  for (const double statistic : initial_statistics(imputer)) {
    empty.push_back(!keeps && std::isnan(statistic) ? 1 : 0);
  }
  imputer.set("_is_empty_feature", imputer.make().integers(empty, {}, "|b1"));
  // With keep_empty_features, it took every value for missing and so never left the first guess.
  if (keeps) imputer.set("n_iter_", 0);
}

bool drops_features_after_constant(const Part& imputer) {
  return imputer.has("_is_empty_feature") && !imputer["keep_empty_features"].truth() &&
         imputer["initial_imputer_"]["strategy"].is("constant") &&
         std::ranges::count(imputer["_is_empty_feature"].integers(), 1) != 0;
}

void unmark_empty_features(const Part& imputer) {
  if (!is_fitted_iterative(imputer)) return;
  if (imputer["keep_empty_features"].truth() && imputer["n_iter_"].truth()) {
    imputer.refuse("with keep_empty_features, that release gives only the first guess");
  }
  if (drops_features_after_constant(imputer)) {
    imputer.refuse("it drops empty features, which that release keeps when it fills in a constant");
  }
  imputer.drop("_is_empty_feature");
}

/// From 1.8 it leaves the dropping to its first imputer.
void hand_over_empty_features(const Part& imputer) {
  if (!drops_features_after_constant(imputer)) return;
  std::vector<double> statistics = initial_statistics(imputer);
  const auto empty = imputer["_is_empty_feature"].integers();
  if (empty.size() != statistics.size()) invalid("it and its first imputer differ in width");
  for (std::size_t i = 0; i < empty.size(); ++i) {
    if (empty[i] != 0) statistics[i] = kNaN;
  }
  const Part initial = imputer["initial_imputer_"].copy();
  initial.set("statistics_", imputer.make().array(statistics));
  initial.set("keep_empty_features", false);
  imputer.set("initial_imputer_", initial);
}

void iterative(Steps& steps) {
  steps.at({0, 22}, "IterativeImputer")
      .adds_for_fit("skip_complete", true)
      .up(if_fitted("initial_imputer_", "indicator_", none))
      .up([](const Part& imputer) {
        if (imputer.get("n_iter_").is(0)) imputer.set("add_indicator", false);
      });
  steps.at({0, 23}, "IterativeImputer").up(spread_limits);
  steps.at({0, 24}, "IterativeImputer").up([](const Part& imputer) {
    if (!is_fitted_iterative(imputer)) return;
    imputer.set_default("n_features_in_", initial_statistics(imputer).size());
  });
  steps.at({1, 3}, "IterativeImputer").adds_for_fit("fill_value", none);
  steps.at({1, 6}, "IterativeImputer").up(mark_empty_features).down(unmark_empty_features);
  steps.at({1, 8}, "IterativeImputer").up(hand_over_empty_features);
}

/// For each feature, the number of training rows that lack it.
std::vector<std::int64_t> gaps_by_feature(const Part& imputer) {
  const Part mask = imputer["_mask_fit_X"];
  if (mask.size() == 0) invalid("it has no training rows");
  std::vector<std::int64_t> gaps(static_cast<std::size_t>(mask.shape(2)[1]));
  std::size_t cell = 0;
  for (const std::int64_t missing : mask.integers()) gaps[cell++ % gaps.size()] += missing & 1;
  return gaps;
}

void mark_valid_features(const Part& imputer) {
  if (!imputer.has("_mask_fit_X")) return;
  auto valid = gaps_by_feature(imputer);
  const std::int64_t rows = imputer["_mask_fit_X"].shape(2)[0];
  for (std::int64_t& gaps : valid) gaps = gaps < rows ? 1 : 0;
  imputer.set("_valid_mask", imputer.make().integers(valid, {}, "|b1"));
}

/// Before 1.6 a uniform mean took in neighbours that share no feature with the row. It reaches
/// them only if too few training rows have both the feature to fill and one that the row has.
bool may_reach_unrelated_rows(const Part& imputer) {
  if (!imputer.has("_mask_fit_X") || !imputer["weights"].is_any({"uniform", none})) return false;
  const std::int64_t rows = imputer["_mask_fit_X"].shape(2)[0];
  auto gaps = gaps_by_feature(imputer);
  std::erase(gaps, rows);
  std::ranges::sort(gaps, std::greater());
  return gaps.size() > 1 && gaps[0] > 0 &&
         rows - gaps[0] - gaps[1] < imputer["n_neighbors"].integer();
}

void neighbors(Steps& steps) {
  steps.compat({kCompat, "UnfilteredKNNImputer", "sklearn.impute._knn", "KNNImputer",
                "neighbours at an unknown distance in its means"});
  inputs_from(steps, "KNNImputer", "_fit_X", 1);
  steps.at({1, 1}, "KNNImputer").up(mark_valid_features);
  steps.at({1, 3, 1}, "KNNImputer").up([](const Part& imputer) {
    if (!imputer["add_indicator"].truth()) return;
    imputer.note("it now also adds its indicators to a batch in which nothing is missing");
  });
  steps.at({1, 6}, "KNNImputer")
      .up([](const Part& imputer) {
        if (may_reach_unrelated_rows(imputer)) imputer.keep_as("UnfilteredKNNImputer");
      })
      .down([](const Part& imputer) {
        if (!imputer.kept_as().empty()) {
          imputer.stop_keeping();
        } else if (may_reach_unrelated_rows(imputer)) {
          imputer.refuse("that release would average neighbours that share no feature with a row");
        }
      });
}

}  // namespace

void imputer_steps(Steps& steps) {
  steps.at({1, 2}, "SimpleImputer IterativeImputer KNNImputer").adds("keep_empty_features", false);
  simple(steps);
  indicators(steps);
  iterative(steps);
  neighbors(steps);
}

}  // namespace firkin::migration
