#include <cmath>
#include <numeric>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kCompat = "firkin.compat.decomposition";
constexpr const char* kPca = "sklearn.decomposition._pca";

double sum_of(const Part& array) {
  const auto numbers = array.numbers();
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

void derive_singular_values(const Part& pca) {
  if (!pca.has("explained_variance_") || !pca.has("n_samples_")) return;
  auto values = pca["explained_variance_"].numbers();
  const double samples = pca["n_samples_"].number();
  for (double& value : values) value = std::sqrt(value * samples);
  pca.set_default("singular_values_",
                  pca.make().array(values, {}, pca["explained_variance_"].dtype()));
}

/// RandomizedPCA stored its components already divided by their deviations.
void unwhiten_components(const Part& pca) {
  const Part components = pca["components_"];
  const Shape shape = components.shape(2);
  const auto variances = pca["explained_variance_"].numbers();
  if (std::ssize(variances) != shape[0]) invalid("its variances do not fit its components");
  auto values = components.numbers();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] *= std::sqrt(variances[i / static_cast<std::size_t>(shape[1])]);
  }
  pca.set("components_", pca.make().array(values, shape, components.dtype()));
}

void replace_randomized_pca(const Part& pca) {
  pca.set("svd_solver", "randomized");
  pca.set("tol", 0.0);
  const bool whitens = pca["whiten"].truth();
  if (pca.has("components_")) {
    const Shape shape = pca["components_"].shape(2);
    const double explained = sum_of(pca["explained_variance_"]);
    const double left = explained / sum_of(pca["explained_variance_ratio_"]) - explained;
    const auto others = static_cast<double>(shape[1] - shape[0]);
    pca.set("n_components_", shape[0]);
    pca.set("noise_variance_", others > 0 ? left / others : 0.0);
    if (whitens) unwhiten_components(pca);
  }
  if (whitens) {
    pca.keep_as("WhitenedRandomizedPCA");
  } else {
    pca.become(kPca, "PCA");
    pca.note("the RandomizedPCA is now a PCA");
  }
}

void pca(Steps& steps) {
  steps.compat({kCompat, "WhitenedRandomizedPCA", kPca, "PCA",
                "RandomizedPCA's inverse_transform, which does not undo the whitening"});
  steps.at({0, 19}, "PCA").up(derive_singular_values);
  steps.at({0, 20}, "RandomizedPCA").up(replace_randomized_pca);
  steps.at({1, 1}, "PCA TruncatedSVD")
      .adds_for_fit("n_oversamples", 10)
      .adds_for_fit("power_iteration_normalizer", "auto");
  steps.at({1, 2}, "PCA").drops("n_features_").up(numbers_to_flags("whiten copy"));
  steps.at({1, 5}, "PCA").down(replacing_for_fit("svd_solver", "covariance_eigh", "full"));
}

void kernel_pca(Steps& steps) {
  steps.compat({kCompat, "ShiftedInverseKernelPCA", "sklearn.decomposition._kernel_pca",
                "KernelPCA", "adding alpha to the kernel's diagonal in inverse_transform"});
  steps.at({0, 24, 2}, "KernelPCA").up([](const Part& pca) {
    if (pca.saved_by() >= Release{0, 23} && pca.has("dual_coef_")) {
      pca.keep_as("ShiftedInverseKernelPCA");
    }
  });
  inputs_from(steps, "KernelPCA", "X_fit_", 1);
  steps.at({1, 0}, "KernelPCA")
      .adds_for_fit("iterated_power", "auto")
      .renames("lambdas_", "eigenvalues_")
      .renames("alphas_", "eigenvectors_");
  steps.at({1, 2}, "KernelPCA").retires("kernel", "polynomial", "poly");
  // None is kept, since the way back derived its own gamma from the number of components.
  steps.at({1, 3}, "KernelPCA").up([](const Part& pca) {
    if (pca.has("X_fit_")) pca.set_default("gamma_", pca["gamma"]);
  });
}

void ica(Steps& steps) {
  steps.at({0, 24}, "FastICA").drops("_FastICA__sources");
  steps.at({1, 2}, "FastICA").adds_for_fit("whiten_solver", "svd");
  steps.at({1, 3}, "FastICA")
      .drops("_whiten")
      .retires("whiten", true, "arbitrary-variance")
      .retires("whiten", "warn", "arbitrary-variance")
      .retires("whiten", none, false);
}

void topics(Steps& steps) {
  const char* lda = "LatentDirichletAllocation";
  steps.at({0, 19}, lda).up([](const Part& model) {
    model.note(
        "score and perplexity now use topic weights that are not normalized; transform is "
        "unchanged");
  });
  steps.at({0, 20}, lda).retires("learning_method", none, "online");
  steps.at({0, 21}, lda)
      .up([](const Part& model) {
        if (!model.get("n_topics").is_none()) model.rename("n_topics", "n_components");
      })
      .removes("n_topics", none)
      .drops("_n_components");
}

}  // namespace

void decomposition_steps(Steps& steps) {
  pca(steps);
  kernel_pca(steps);
  ica(steps);
  topics(steps);
  steps.at({0, 24}, "FactorAnalysis").adds_for_fit("rotation", none);
  inputs_from(steps,
              "FactorAnalysis FastICA IncrementalPCA LatentDirichletAllocation PCA TruncatedSVD",
              "components_", 1);
}

}  // namespace firkin::migration
