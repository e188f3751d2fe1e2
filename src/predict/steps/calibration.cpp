#include <algorithm>

#include "graph/parsing.h"
#include "models/calibration.h"
#include "predict/special.h"
#include "predict/steps/members.h"

namespace firkin::predict {
namespace {

Step isotonic(Lowering& /*lowering*/, const Value& estimator) {
  const Numbers xs = numbers(estimator["X_thresholds_"]);
  const Numbers ys = numbers(estimator["y_thresholds_"], xs.size());
  if (xs.empty()) invalid("it has no points");
  const NumberType type = float_type(type_of(estimator["X_thresholds_"]));
  const std::string beyond = xs.size() == 1 ? "clip" : word(estimator["out_of_bounds"]);
  Step step(1, kFiniteDense);
  step.predict = step.transform = [=](const Table& rows) {
    Table values = flattened(with_type(rows, type));
    for (std::size_t row = 0; row < values.rows; ++row) {
      double& value = values.values[row];
      const bool is_outside = value < xs.front() || value > xs.back();
      if (is_outside && beyond == "raise")
        throw BadCell(row, 0, value, fmt::format("{} is outside the range that was fitted", value));
      value = is_outside && beyond != "clip" ? kNan : rounded(interpolate(xs, ys, value), type);
    }
    return values;
  };
  return step;
}

Call calibrator_for(Lowering& lowering, const Value& calibrator) {
  if (class_of(calibrator) != "_SigmoidCalibration") return values_of(lowering.lower(calibrator));
  return [a = real(calibrator["a_"]), b = real(calibrator["b_"])](const Table& scores) {
    return mapped(with_type(scores, NumberType::Float64),
                  [=](double it) { return expit(-(a * it + b)); });
  };
}

Call tempered(const Step& model, const Value& calibrator) {
  if (class_of(calibrator) != "_TemperatureScaling") calibrator.unexpected("a temperature");
  const double beta = real(calibrator["beta_"]);
  if (!model.decision_function) {
    const auto logit = [=](double share) { return beta * std::log(share + 1e-12); };
    return then(then_each(Lowering::need(model, Method::PredictProba), logit), softmax);
  }
  return then(model.decision_function, [=](Table scores) {
    const double factor = scores.columns == 1 ? 2 * beta : beta;
    return probabilities(mapped(std::move(scores), [=](double it) { return factor * it; }));
  });
}

Call calibrated_member(Lowering& lowering, const Value& member, const Step& model) {
  const bool prefers_shares = lowering.newest >= migration::Release{1, 10} &&
                              !has_only_margins(class_of(member["estimator"]));
  if (prefers_shares && (word(member["method"]) != "isotonic" || !model.predict_proba))
    unchecked("it may calibrate the logits of probabilities, as scikit-learn does from 1.10");
  if (word(member["method"]) == "temperature")
    return tempered(model, member["calibrators"].item(0));
  const Labels classes = labels(member["classes"]);
  const Positions places = positions_in(Lowering::classes_of(model), classes);
  std::vector<Call> calibrators;
  for (const Value& each : member["calibrators"].items())
    calibrators.push_back(calibrator_for(lowering, each));
  const bool by_shares = prefers_shares || !model.decision_function;
  const Call respond =
      Lowering::need(model, by_shares ? Method::PredictProba : Method::DecisionFunction);
  return then(respond, [=, count = classes.size()](Table scores) {
    if (by_shares && places.size() <= 2) scores = columns_of(expect_columns(scores, 2), {1});
    Table all(scores.rows, count == 2 ? 1 : count);
    for (std::size_t i = 0; i < std::min({places.size(), scores.columns, calibrators.size()});
         ++i) {
      const Table own = on_derived(calibrators[i], columns_of(scores, {i}));
      for (std::size_t row = 0; row < expect_columns(own, 1).rows; ++row)
        all[row][count == 2 ? 0 : places[i]] = own.values[row];
    }
    all = count == 2 ? both_classes(all) : shares(std::move(all), 1 / double(count));
    return mapped(std::move(all), [](double it) { return it > 1 && it <= 1 + 1e-5 ? 1 : it; });
  });
}

Step calibrated(Lowering& lowering, const Value& estimator) {
  std::vector<Step> models;
  std::vector<Call> calls;
  for (const Value& member : estimator["calibrated_classifiers_"].items()) {
    if (class_of(member) != "_CalibratedClassifier") member.unexpected("a calibrated classifier");
    models.push_back(lowering.lower(member["estimator"]));
    calls.push_back(calibrated_member(lowering, member, models.back()));
  }
  Step step;
  step.inputs = shared_inputs(models);
  step.classes = {class_labels(estimator)};
  step.predict_proba = then(weighted_sum(calls, {}, double(calls.size())),
                            [](Table it) { return with_type(std::move(it), NumberType::Float64); });
  step.predict = then(step.predict_proba, best_of);
  return step;
}

}  // namespace

Rules calibration_rules() {
  return {{"CalibratedClassifierCV", calibrated}, {"IsotonicRegression", isotonic}};
}

}  // namespace firkin::predict
