#include <numbers>

#include "predict/scores.h"
#include "predict/special.h"
#include "predict/steps/gaussians.h"

namespace firkin::predict {
namespace {

Step k_means(Lowering& /*lowering*/, const Value& estimator) {
  const auto centres = share(Weights::of_rows(matrix(estimator["cluster_centers_"])));
  if (centres->count() == 0) invalid("it has no centres");
  const Call squares = [=](const Table& rows) {
    return centres->measure(Weights::Measure::SquaredDistance, rows);
  };
  Step step(centres->features(), kSparse);
  step.predict = then(then_each(squares, std::negate()), best_of);
  const bool casts = class_of(estimator).starts_with("Casting");
  step.transform = [=](const Table& rows) {
    return with_type(mapped(squares(rows), [](double it) { return std::sqrt(it); }),
                     float_type(casts ? centres->type() : rows.type, centres->type()));
  };
  return step;
}

/// The factors of the precision matrices, whichever way they are tied.
std::vector<Table> whitenings(const Value& estimator, std::size_t count, std::size_t features) {
  const std::string shape = word(estimator["covariance_type"]);
  const bool is_diagonal = shape == "diag" || shape == "spherical";
  const std::size_t each = shape == "spherical" ? 1 : is_diagonal ? features : features * features;
  const Numbers values =
      numbers(estimator["precisions_cholesky_"], shape == "tied" ? each : count * each);
  std::vector<Table> all;
  for (std::size_t i = 0; i < count; ++i) {
    estimator.ledger().charge(std::max(each, 3 * features) * sizeof(double));
    const double* own = values.data() + (shape == "tied" ? 0 : i * each);
    Table& made = all.emplace_back(is_diagonal ? sparse_table(features, NumberType::Float64)
                                               : Table(features, features));
    if (!is_diagonal) made.values.assign(own, own + each);
    for (std::size_t feature = 0; is_diagonal && feature < features; ++feature) {
      add_entry(made, feature, own[feature % each]);
      end_row(made);
    }
  }
  return all;
}

/// What variational inference has in place of the logarithms of the weights.
Numbers expected_log_weights(const Value& estimator, std::size_t count, std::size_t features) {
  const bool breaks_sticks =
      word(estimator["weight_concentration_prior_type"]) == "dirichlet_process";
  const Numbers counts =
      numbers(estimator["weight_concentration_"], breaks_sticks ? 2 * count : count);
  const Numbers freedom = spread(estimator["degrees_of_freedom_"], count);
  const Numbers precision = numbers(estimator["mean_precision_"], count);
  const auto width = double(features);
  const double total = sum_of(counts);
  Numbers weights;
  double rest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double whole_stick = digamma(breaks_sticks ? counts[i] + counts[count + i] : total);
    double volume = width * std::log(2 / freedom[i]) - width / precision[i];
    for (std::size_t j = 0; j < features; ++j) volume += digamma(0.5 * (freedom[i] - double(j)));
    weights.push_back(digamma(counts[i]) - whole_stick + rest + 0.5 * volume);
    if (breaks_sticks) rest += digamma(counts[count + i]) - whole_stick;
  }
  return weights;
}

Step mixture(Lowering& /*lowering*/, const Value& estimator) {
  const std::string name = class_of(estimator);
  Numbers weights = numbers(estimator["weights_"]);
  if (weights.empty()) invalid("it has no components");
  const Table means = targets(estimator["means_"], weights.size());
  for (double& weight : weights) weight = std::log(weight);
  if (name.starts_with("Bayesian"))
    weights = expected_log_weights(estimator, means.rows, means.columns);
  std::vector<Gaussian> components;
  for (Table& whitening : whitenings(estimator, means.rows, means.columns)) {
    const std::size_t i = components.size();
    double peak = weights[i] - 0.5 * double(means.columns) * std::log(2 * std::numbers::pi);
    for (std::size_t j = 0; j < means.columns; ++j) peak += std::log(whitening.at(j, j).number);
    components.push_back({{means[i].begin(), means[i].end()}, std::move(whitening), peak});
  }
  const Call scores = log_densities(std::move(components), means.type);
  Step step(means.columns, kFiniteDense);
  step.predict = then(scores, best_of);
  step.predict_proba = then(scores, softmax);
  // The old GMM's `score_samples` gives a pair of arrays.
  if (name.starts_with("PerSample")) return step;
  step.score_samples = then(scores, [](const Table& each) {
    Table total = flat_table(each.rows);
    for (std::size_t row = 0; row < each.rows; ++row) total.values[row] = log_sum_exp(each[row]);
    return with_type(std::move(total), each.type);
  });
  return step;
}

}  // namespace

Rules cluster_rules() {
  return {{"KMeans MiniBatchKMeans CastingKMeans CastingMiniBatchKMeans", k_means},
          {"GaussianMixture BayesianGaussianMixture PerSampleGaussianMixture", mixture}};
}

}  // namespace firkin::predict
