#include "predict/steps/linear.h"

#include <algorithm>

#include "predict/steps/links.h"
#include "predict/steps/members.h"
#include "predict/weights.h"

namespace firkin::predict {
namespace {

/// A step whose `predict` gives `X @ coef_.T` plus `intercept`.
Step linear(const Value& estimator, const char* intercept = "intercept_", double sign = 1) {
  const Table coefficients = matrix(estimator["coef_"]);
  Numbers bias = spread(estimator[intercept], coefficients.rows);
  for (double& each : bias) each *= sign;
  Step step(coefficients.columns, kSparse);
  step.predict = affine(Weights::of_rows(coefficients), std::move(bias));
  if (coefficients.flat) step.predict = then(step.predict, flattened);
  return step;
}

Step regressor(Lowering& /*lowering*/, const Value& estimator) { return linear(estimator); }

Step flat_regressor(Lowering& /*lowering*/, const Value& estimator) {
  Step step = linear(estimator);
  step.predict = then(step.predict, flattened);
  return step;
}

Step generalized(Lowering& /*lowering*/, const Value& estimator) {
  Step step = linear(estimator);
  step.predict = then(step.predict, [link = Link(estimator["_base_loss"])](Table scores) {
    return link.from_scores(std::move(scores));
  });
  return step;
}

Step ransac(Lowering& lowering, const Value& estimator) {
  const Step inner = lowering.lower(estimator["estimator_"]);
  Step step(inner.inputs.width, kAnything);
  step.predict = values_of(inner);
  return step;
}

Step one_class(Lowering& /*lowering*/, const Value& estimator) {
  Step step = linear(estimator, "offset_", -1);
  step.decision_function = then(step.predict, flattened);
  const double offset = real(estimator["offset_"]);
  step.score_samples = then_each(step.decision_function, [=](double it) { return it + offset; });
  step.predict = then(step.decision_function, inliers);
  return step;
}

Step ridge_classifier(Lowering& /*lowering*/, const Value& estimator) {
  const Value binarizer = estimator["_label_binarizer"];
  if (!word(binarizer["y_type_"]).starts_with("multilabel"))
    return linear_classifier(estimator, binarizer);
  Step step = linear(estimator);
  step.decision_function = step.predict;
  step.predict = then(step.predict, [](Table it) { return above(std::move(it), 0); });
  return step;
}

Step classifier(Lowering& /*lowering*/, const Value& estimator) {
  return linear_classifier(estimator, estimator);
}

Step logistic(Lowering& /*lowering*/, const Value& estimator) {
  const std::string name = class_of(estimator);
  Step step = linear_classifier(estimator, estimator);
  const bool is_doubled = name.starts_with("Softmax") && step.classes[0].size() == 2;
  const Call scores = step.decision_function;
  step.predict_proba =
      name.starts_with("Ovr")
          ? one_vs_rest(then_each(scores, expit), kNan)
          : then(is_doubled ? then_each(scores, [](double it) { return 2 * it; }) : scores,
                 probabilities);
  return step;
}

Step sgd_classifier(Lowering& /*lowering*/, const Value& estimator) {
  Step step = linear_classifier(estimator, estimator);
  const std::string loss = word(estimator["loss"]);
  const double even = 1 / double(step.classes[0].size());
  if (loss == "log_loss") {
    step.predict_proba = one_vs_rest(then_each(step.decision_function, expit),
                                     answers_before(estimator, 1, 9) ? kNan : even);
  } else if (loss == "modified_huber") {
    const auto share = [](double score) { return (std::clamp(score, -1.0, 1.0) + 1) / 2; };
    step.predict_proba = one_vs_rest(then_each(step.decision_function, share), even);
  }
  return step;
}

}  // namespace

Step linear_classifier(const Value& estimator, const Value& labelled) {
  Step step = linear(estimator);
  step.classes = {class_labels(labelled)};
  step.decision_function = then(step.predict, flattened);
  step.predict = then(step.decision_function, decided);
  return step;
}

Call one_vs_rest(Call positive, double all_zero) {
  return then(std::move(positive), [=](Table each) {
    return each.columns == 1 ? both_classes(each) : shares(std::move(each), all_zero);
  });
}

Rules linear_rules() {
  return {{"LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV MultiTaskLasso "
           "MultiTaskLassoCV MultiTaskElasticNet MultiTaskElasticNetCV Lars LarsCV LassoLars "
           "LassoLarsCV "
           "LassoLarsIC OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV BayesianRidge "
           "ARDRegression "
           "CentredBayesianRidge CentredARDRegression HuberRegressor QuantileRegressor "
           "TheilSenRegressor "
           "LinearSVR",
           regressor},
          {"SGDRegressor PassiveAggressiveRegressor", flat_regressor},
          {"PoissonRegressor GammaRegressor TweedieRegressor", generalized},
          {"RANSACRegressor", ransac},
          {"SGDOneClassSVM", one_class},
          {"RidgeClassifier RidgeClassifierCV", ridge_classifier},
          {"LinearSVC Perceptron PassiveAggressiveClassifier", classifier},
          {"LogisticRegression LogisticRegressionCV OvrLogisticRegression OvrLogisticRegressionCV "
           "SoftmaxLogisticRegression SoftmaxLogisticRegressionCV",
           logistic},
          {"SGDClassifier PinnedSGDClassifier", sgd_classifier}};
}

}  // namespace firkin::predict
