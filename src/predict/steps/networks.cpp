#include "predict/scores.h"
#include "predict/weights.h"

namespace firkin::predict {
namespace {

Call activated(const Call& layer, const Value& activation) {
  const std::string name = word(activation);
  if (name == "identity") return layer;
  if (name == "softmax") return then(layer, softmax);
  if (name == "logistic") return then_each(layer, expit);
  if (name == "relu") return then_each(layer, [](double it) { return std::max(it, 0.0); });
  if (name == "tanh") return then_each(layer, [](double it) { return std::tanh(it); });
  if (name != "exp") activation.unexpected("the name of an activation");
  return then_each(layer, [](double it) { return std::exp(it); });
}

Step perceptron(Lowering& /*lowering*/, const Value& estimator) {
  const std::vector<Value> matrices = estimator["coefs_"].items();
  if (matrices.empty()) invalid("it has no layers");
  Step step(matrices[0].shape(2)[0], kSparse);
  std::vector<Call> layers;
  for (const Value& weights : matrices) {
    const bool is_last = layers.size() + 1 == matrices.size();
    const Call layer =
        affine(Weights(matrix(weights)), numbers(estimator["intercepts_"].item(layers.size())));
    layers.push_back(activated(layer, estimator[is_last ? "out_activation_" : "activation"]));
  }
  const Call forward = [layers = share(std::move(layers))](const Table& rows) {
    Table values = layers->front()(rows);
    for (const Call& layer : std::span(*layers).subspan(1)) values = layer(values);
    return values;
  };
  if (class_of(estimator) == "MLPRegressor") {
    step.predict = then(forward, flattened);
    return step;
  }
  const Value binarizer = estimator["_label_binarizer"];
  const std::string targets = word(binarizer["y_type_"]);
  step.predict_proba = matrices.back().shape(2)[1] == 1 ? then(forward, both_classes) : forward;
  if (targets == "multiclass" || targets == "binary") step.classes = {class_labels(binarizer)};
  const double threshold =
      step.classes.size() == 1 && step.classes[0].size() == 1 ? kInfinity : 0.5;
  step.predict =
      targets == "multiclass"
          ? then(forward, best_of)
          : then(forward, [=](Table shares) { return above(std::move(shares), threshold); });
  return step;
}

}  // namespace

Rules network_rules() { return {{"MLPClassifier MLPRegressor", perceptron}}; }

}  // namespace firkin::predict
