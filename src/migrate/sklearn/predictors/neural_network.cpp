#include "migrate/sklearn/predictors/edits.h"

namespace firkin::migration::predictors {

void neural_network_steps(Steps& steps) {
  const std::string_view both = "MLPClassifier MLPRegressor";
  steps.at({0, 18, 1}, "MLPClassifier").renames("label_binarizer_", "_label_binarizer");
  steps.at({0, 20}, both).adds("n_iter_no_change", 2);
  steps.at({0, 22}, both).adds("max_fun", 15000);
  steps.at({0, 23}, both).up([](const Part& network) {
    const Part layers = network.get("coefs_");
    if (!layers.is_none()) network.set("n_features_in_", layers.item(0).shape(2)[0]);
  });
  steps.at({1, 0}, "AdamOptimizer SGDOptimizer").drops("params");
  steps.at({1, 0}, "MLPRegressor").retires("loss", "squared_loss", "squared_error");
  basics(steps, both, "");
  // Before it was a parameter, the loss was an attribute with this value.
  steps.at({1, 7}, "MLPRegressor").down([](const Part& network) {
    if (network.get("loss").is("poisson")) {
      network.refuse("it uses loss='poisson', which that release lacks");
    }
  });

  basics(steps, "BernoulliRBM", "components_");
  steps.at({1, 1}, "BernoulliRBM").up([](const Part& machine) {
    const auto components = machine.find("components_");
    if (components) machine.set("_n_features_out", components->shape(2)[0]);
  });
}

}  // namespace firkin::migration::predictors
