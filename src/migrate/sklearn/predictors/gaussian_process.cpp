#include <unordered_set>

#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {
namespace {

constexpr const char* kRegressor = "GaussianProcessRegressor";

bool has_column_target(const Part& model) {
  const Part target = model.get("y_train_");
  return target.is_array() && target.shape().size() == 2 && target.shape()[1] == 1;
}

/// 0.18 never passed `gamma` on to the chi-squared kernel. A kernel does not say which release
/// saved it, so its owner sees to this.
void ignore_chi2_gamma(const Part& model) {
  std::vector<Part> pending{model.get("kernel"), model.get("kernel_")};
  std::unordered_set<NodeId> seen;
  while (!pending.empty()) {
    const Part kernel = pending.back();
    pending.pop_back();
    if (!seen.insert(kernel.id()).second) continue;
    if (kernel.is_a("PairwiseKernel") && kernel["metric"].is("chi2")) kernel.set("gamma", 1.0);
    if (kernel.is_a("Exponentiation")) pending.push_back(kernel["kernel"]);
    if (kernel.is_a("Product Sum")) pending.insert(pending.end(), {kernel["k1"], kernel["k2"]});
  }
}

}  // namespace

void gaussian_process_steps(Steps& steps) {
  steps.at({0, 20}, "GaussianProcess").abandons("GaussianProcessRegressor is its successor.");

  declare_pinned(steps, "gaussian_process", "gaussian_process._gpr", kRegressor,
                 "predicting a column when it was fitted on one");
  steps.at({0, 19}, kRegressor).renames("y_train_mean", "_y_train_mean").renames("rng", "_rng");
  // `normalize_y` only took the mean away until then.
  steps.at({0, 23}, kRegressor).up([](const Part& model) {
    if (model.has("_y_train_mean")) model.set("_y_train_std", 1);
  });
  steps.at({1, 0}, kRegressor).drops("_K_inv");
  const std::string solvers = std::string(kRegressor) + " _BinaryGaussianProcessClassifierLaplace";
  steps.at({0, 19}, solvers).up(ignore_chi2_gamma);
  // Later models may hold strings or other objects in place of rows.
  steps.at({0, 22}, solvers).up(counting_features("X_train_"));
  basics(steps, std::string(kRegressor) + " GaussianProcessClassifier", "");
  changes_answers(steps, {1, 1}, kRegressor, has_column_target);
  steps.at({1, 3}, kRegressor).adds("n_targets", none);

  steps.at({1, 0}, "GaussianProcessClassifier").up(taking_feature_count("base_estimator_"));
  steps.at({1, 10}, kRegressor).adds_for_fit("n_jobs", none);
}

}  // namespace firkin::migration::predictors
