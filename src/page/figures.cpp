#include <algorithm>
#include <cmath>
#include <map>

#include "page/boosters.h"
#include "page/names.h"
#include "predict/steps/importances.h"

namespace firkin::page {
namespace {

constexpr std::size_t kMostBars = 20, kMostRows = 6;

/// By the position of the feature.
using Weights = std::map<std::size_t, double>;

Html largest(const Part& part, const Weights& weights, const char* measure) {
  std::vector<std::pair<std::size_t, double>> ranked(weights.begin(), weights.end());
  const auto size_of = [](const auto& it) {
    return std::isnan(it.second) ? 0 : std::abs(it.second);
  };
  std::ranges::stable_sort(ranked, std::greater(), size_of);
  std::vector<Bar> bars;
  for (std::size_t i = 0; i < std::min(ranked.size(), kMostBars); ++i)
    bars.push_back({part.feature(ranked[i].first), ranked[i].second});
  if (bars.empty()) return {};
  const std::string cut = bars.size() == ranked.size()
                              ? ""
                              : fmt::format("; the largest {} of {}", bars.size(), ranked.size());
  return html("<small>{}{}</small>{}", measure, cut, bar_chart(bars));
}

/// As `feature_importances_` has it: the mean gain of a feature's splits, as a share.
Weights mean_gains(const XgboostModel& model) {
  Weights gains, splits;
  for (const XgboostTree& tree : model.trees()) {
    for (std::size_t node = 0; node < tree.loss_changes.size(); ++node) {
      if (tree.is_deleted(node) || tree.is_leaf(node)) continue;
      gains[tree.split_indices[node]] += tree.loss_changes[node];
      ++splits[tree.split_indices[node]];
    }
  }
  double total = 0;
  for (auto& [feature, gain] : gains) total += gain /= splits[feature];
  for (auto& [feature, gain] : gains) gain /= total;
  return gains;
}

Weights split_counts(const LightgbmModel& model) {
  Weights counts;
  for (const LightgbmTree& tree : model.trees()) {
    for (const std::int32_t feature : tree.split_feature) ++counts[feature];
  }
  return counts;
}

}  // namespace

Html importances(const Part& part) {
  if (const auto model = xgboost_in(part))
    return largest(named_by(*model, part), mean_gains(*model), "share of the mean gain");
  if (const auto model = lightgbm_in(part))
    return largest(named_by(*model, part), split_counts(*model), "number of splits");
  const predict::Numbers all = predict::tree_importances(part.value);
  Weights weights;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] != 0) weights[i] = all[i];
  }
  return largest(part, weights, "share of the fall in impurity");
}

Html coefficients(const Part& part) {
  const auto stored = part.value.find_set("coef_");
  if (!stored) return {};
  const Table table = predict::matrix(*stored);
  const std::vector<std::string> classes = names_in(part.value, "classes_");
  Html all;
  for (std::size_t row = 0; row < std::min(table.rows, kMostRows); ++row) {
    Weights weights;
    predict::for_each_stored(table, row,
                             [&](std::size_t column, double value) { weights[column] = value; });
    const std::string measure = classes.size() == table.rows             ? "for " + classes[row]
                                : classes.size() == 2 && table.rows == 1 ? "towards " + classes[1]
                                : table.rows == 1 ? "for the target"
                                                  : fmt::format("for output {}", row);
    all += largest(part, weights, measure.c_str());
  }
  if (table.rows > kMostRows)
    all += html("<small>and {} more rows</small>", table.rows - kMostRows);
  return all;
}

Html support_vectors(const Part& part) {
  const auto support = part.value.find_set("support_");
  if (!support || !part.value.find_set("dual_coef_")) return {};
  const std::vector<std::string> classes = names_in(part.value, "classes_");
  std::vector<Bar> bars;
  if (const auto counts = part.value.find_set("_n_support"); counts && !classes.empty()) {
    const predict::Numbers each = predict::numbers(*counts, classes.size());
    for (std::size_t i = 0; i < std::min(each.size(), 5 * kMostBars); ++i)
      bars.push_back({classes[i], each[i], fmt::format("{:.0f}", each[i])});
  }
  return html("<small>{} in all</small>{}", support->size(), bar_chart(bars));
}

}  // namespace firkin::page
