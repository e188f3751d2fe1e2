#include <cfloat>
#include <numbers>

#include "predict/scores.h"
#include "predict/steps/gaussians.h"

namespace firkin::predict {
namespace {

/// The density of probabilistic PCA. Its axes are orthonormal, so nothing need be inverted.
Call log_likelihood(const Value& estimator, const std::shared_ptr<const Weights>& axes,
                    const Numbers& mean, Numbers variances) {
  const double noise = real(estimator["noise_variance_"]);
  const double others = double(axes->features()) - double(axes->count());
  if (others > 0 && noise == 0) return nullptr;
  const bool whitens = truth(estimator.find("whiten"));
  double spread = double(mean.size()) * std::log(2 * std::numbers::pi) +
                  (others > 0 ? others * std::log(noise) : 0);
  for (double& variance : variances) {
    variance = (whitens ? variance : 1) * std::max(variance - noise, 0.0) + noise;
    spread += std::log(variance);
  }
  return [=](const Table& rows) {
    const Table gaps = centred(to_dense(rows), mean);
    Table scores = flat_table(rows.rows);
    axes->for_each_row(
        Weights::Measure::Product, gaps, [&](std::size_t row, std::span<double> along) {
          double distance =
              others > 0 ? (squared_norm(gaps[row]) - squared_norm(along)) / noise : 0;
          for (std::size_t i = 0; i < along.size(); ++i)
            distance += along[i] * along[i] / variances[i];
          scores.values[row] = -0.5 * (distance + spread);
        });
    return with_type(std::move(scores), float_type(rows.type, axes->type()));
  };
}

Step pca(Lowering& /*lowering*/, const Value& estimator) {
  const auto axes = share(Weights::of_rows(matrix(estimator["components_"])));
  const Numbers mean = numbers(estimator["mean_"], axes->features());
  const Numbers variances = numbers(estimator["explained_variance_"], axes->count());
  Table origin(1, mean.size());
  origin.values = mean;
  origin = axes->measure(Weights::Measure::Product, origin);
  Numbers scales(variances.size(), 1);
  const double least = axes->type() == NumberType::Float32 ? FLT_EPSILON : DBL_EPSILON;
  for (std::size_t i = 0; truth(estimator.find("whiten")) && i < scales.size(); ++i)
    scales[i] = std::max(std::sqrt(variances[i]), least);

  Step step(axes->features(), kSparse);
  step.transform = [=](const Table& rows) {
    Table along = axes->measure(Weights::Measure::Product, rows);
    for (std::size_t row = 0; row < along.rows; ++row)
      for_each_stored(along, row,
                      [&](auto i, double& it) { it = (it - origin.values[i]) / scales[i]; });
    return with_type(std::move(along), float_type(rows.type, axes->type()));
  };
  if (class_of(estimator) != "IncrementalPCA" && estimator.find_set("noise_variance_"))
    step.score_samples = log_likelihood(estimator, axes, mean, variances);
  return step;
}

Step truncated_svd(Lowering& /*lowering*/, const Value& estimator) {
  const Table axes = matrix(estimator["components_"]);
  Step step(axes.columns, kSparse);
  step.transform = affine(Weights::of_rows(axes), Numbers(axes.rows));
  return step;
}

}  // namespace

Rules decomposition_rules() {
  return {{"PCA IncrementalPCA WhitenedRandomizedPCA", pca}, {"TruncatedSVD", truncated_svd}};
}

}  // namespace firkin::predict
