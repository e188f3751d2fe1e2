#include "predict/scores.h"
#include "predict/steps/gaussians.h"
#include "predict/steps/linear.h"

namespace firkin::predict {
namespace {

Step linear(Lowering& /*lowering*/, const Value& estimator) {
  Step step = linear_classifier(estimator, estimator);
  step.takes = kFiniteDense;
  step.predict_proba = answers_before(estimator, 0, 21)
                           ? one_vs_rest(then_each(step.decision_function, expit), kNan)
                           : then(step.decision_function, probabilities);
  const std::string solver = word(estimator["solver"]);
  if (solver == "lsqr") return step;
  const Table axes = matrix(estimator["scalings_"]);
  Positions kept(std::min(axes.columns, whole(estimator["_max_components"])));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = i;
  const Numbers mean = solver == "svd" ? numbers(estimator["xbar_"]) : Numbers(axes.rows);
  step.transform = [mean, project = affine(Weights(columns_of(axes, kept)), Numbers(kept.size()))](
                       const Table& rows) { return project(centred(rows, mean)); };
  return step;
}

Step quadratic(Lowering& /*lowering*/, const Value& estimator) {
  const Numbers priors = numbers(estimator["priors_"]);
  const Table means = targets(estimator["means_"], priors.size());
  std::vector<Gaussian> classes;
  for (std::size_t i = 0; i < priors.size(); ++i) {
    Table axes = targets(estimator["rotations_"].item(i), means.columns);
    const Numbers variances = numbers(estimator["scalings_"].item(i), axes.columns);
    for (std::size_t row = 0; row < axes.rows; ++row)
      for_each_stored(axes, row,
                      [&](auto axis, double& it) { it *= std::pow(variances[axis], -0.5); });
    double peak = std::log(priors[i]);
    for (const double variance : variances) peak -= 0.5 * std::log(variance);
    classes.push_back({{means[i].begin(), means[i].end()}, std::move(axes), peak});
  }
  Step step(means.columns, kFiniteDense);
  step.classes = {class_labels(estimator, priors.size())};
  const Call scores = log_densities(std::move(classes), means.type);
  step.decision_function = then(scores, second_less_first);
  step.predict_proba = then(scores, softmax);
  step.predict = then(scores, best_of);
  return step;
}

}  // namespace

Rules discriminant_rules() {
  return {{"LinearDiscriminantAnalysis PinnedLinearDiscriminantAnalysis", linear},
          {"QuadraticDiscriminantAnalysis PinnedQuadraticDiscriminantAnalysis", quadratic}};
}

}  // namespace firkin::predict
