#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

void count_categories(const Part& model) {
  if (!model.has("category_count_")) return;
  std::vector<std::int64_t> counts;
  for (const Part& table : model["category_count_"].items()) counts.push_back(table.shape(2)[1]);
  model.set("n_categories_", model.make().integers(counts));
  model.set_default("n_features_in_", counts.size());
}

}  // namespace

void naive_bayes_steps(Steps& steps) {
  steps.at({0, 20}, "GaussianNB").adds("var_smoothing", 1e-9);
  steps.at({1, 0}, "GaussianNB").renames("sigma_", "var_");
  basics(steps, "GaussianNB", "theta_");

  const std::string_view discrete = "BernoulliNB CategoricalNB ComplementNB MultinomialNB";
  steps.at({0, 24}, "CategoricalNB").adds("min_categories", none).up(count_categories);
  steps.at({1, 0}, discrete).drops("n_features_");
  basics(steps, discrete, "feature_log_prob_");
  steps.at({1, 2}, discrete).adds("force_alpha", false);
  steps.at({1, 4}, discrete).retires("force_alpha", "warn", false);
}

}  // namespace firkin::migration::predictors
