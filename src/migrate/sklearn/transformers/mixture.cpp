#include <cmath>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

using Matrix = std::vector<double>;

/// The upper triangle U for which U U^T is the inverse of `covariance`, which has `size` rows.
Matrix precision_factor(std::span<const double> covariance, std::size_t size) {
  Matrix lower(size * size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      double rest = covariance[row * size + column];
      for (std::size_t k = 0; k < column; ++k)
        rest -= lower[row * size + k] * lower[column * size + k];
      if (row == column && !(rest > 0)) unchecked("a covariance is not positive definite");
      lower[row * size + column] =
          row == column ? std::sqrt(rest) : rest / lower[column * size + column];
    }
  }
  Matrix upper(size * size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = row; column < size; ++column) {
      double rest = row == column ? 1 : 0;
      for (std::size_t k = row; k < column; ++k)
        rest -= lower[column * size + k] * upper[row * size + k];
      upper[row * size + column] = rest / lower[column * size + column];
    }
  }
  return upper;
}

void append_product_with_transpose(Matrix& all, const Matrix& upper, std::size_t size) {
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column < size; ++column) {
      double& sum = all.emplace_back(0);
      for (std::size_t k = 0; k < size; ++k)
        sum += upper[row * size + k] * upper[column * size + k];
    }
  }
}

void derive_precisions(const Part& model) {
  const Shape means = model["means_"].shape(2);
  const Part type = model["covariance_type"];
  const Part covariances = model["covariances_"];
  const Shape shape = type.is("full")   ? Shape{means[0], means[1], means[1]}
                      : type.is("tied") ? Shape{means[1], means[1]}
                      : type.is("diag") ? means
                                        : Shape{means[0]};
  covariances.value().expect_shape(shape);
  const Matrix values = covariances.numbers();
  // A variance is a matrix of one row.
  const auto size = static_cast<std::size_t>(type.is_any({"full", "tied"}) ? means[1] : 1);
  model.value().ledger().charge(values.size() * size);
  Matrix factors;
  Matrix precisions;
  for (std::size_t first = 0; first < values.size(); first += size * size) {
    const Matrix factor = precision_factor(std::span(values).subspan(first, size * size), size);
    factors.insert(factors.end(), factor.begin(), factor.end());
    append_product_with_transpose(precisions, factor, size);
  }
  model.set("precisions_cholesky_", model.make().array(factors, shape));
  model.set("precisions_", model.make().array(precisions, shape));
}

/// GMM repeated a spherical component's variance for each feature.
void shorten_spherical(const Part& model) {
  const Shape shape = model["covariances_"].shape();
  if (!model["covariance_type"].is("spherical") || shape.size() != 2) return;
  const Matrix values = model["covariances_"].numbers();
  Matrix variances;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i % static_cast<std::size_t>(shape[1]) == 0) variances.push_back(values[i]);
    if (values[i] != variances.back()) unchecked("its covariances are not spherical");
  }
  model.set("covariances_", model.make().array(variances));
}

void replace_gmm(const Part& model) {
  model.rename("n_iter", "max_iter");
  model.rename("min_covar", "reg_covar");
  model.rename("covars_", "covariances_");
  model.drop("params");
  model.set("init_params", "kmeans");
  for (const char* name : {"weights_init", "means_init", "precisions_init"}) model.set(name, none);
  model.set("warm_start", false);
  model.set("verbose_interval", 10);
  if (model.has("covariances_")) {
    shorten_spherical(model);
    derive_precisions(model);
  } else {
    model.drop("weights_ converged_");
  }
  model.keep_as("PerSampleGaussianMixture");
}

}  // namespace

void mixture_steps(Steps& steps) {
  steps.compat({"firkin.compat.mixture", "PerSampleGaussianMixture",
                "sklearn.mixture._gaussian_mixture", "GaussianMixture",
                "what score and score_samples returned"});
  steps.at({0, 20}, "GMM").up(replace_gmm);
  steps.at({0, 20}, "DPGMM VBGMM").abandons("Fit a BayesianGaussianMixture in its place.");
  inputs_from(steps, "BayesianGaussianMixture GaussianMixture", "means_", 1);
}

}  // namespace firkin::migration
