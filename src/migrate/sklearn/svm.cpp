#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

bool is_fitted(const Part& machine) { return machine.has("support_"); }

/// Until 0.20 the decision function was a column.
void add_offset(const Part& detector) {
  if (!is_fitted(detector)) return;
  detector.keep_as("ColumnOneClassSVM");
  std::vector<double> offsets = detector["_intercept_"].numbers();
  for (double& offset : offsets) offset = -offset;
  detector.set("offset_", detector.make().array(offsets));
}

void keep_batch_scaling(const Part& classifier) {
  if (!is_fitted(classifier) || classifier["classes_"].size() <= 2 ||
      !classifier["decision_function_shape"].is("ovr")) {
    return;
  }
  classifier.keep_as("BatchScaled" + classifier.class_name());
  if (classifier.saved_by() < Release{0, 18, 1}) classifier.set("_margin_sign", -1);
}

/// With no classes, libsvm used to leave these two numbers uninitialised.
void count_support_vectors(const Part& machine) {
  if (!is_fitted(machine)) return;
  const std::int64_t count = machine["support_"].size();
  machine.set("_n_support", machine.make().integers({count, count}, {}, "<i4"));
}

void count_features(const Part& machine) {
  if (!is_fitted(machine) || !machine["kernel"].is_text()) return;
  machine.set_default("n_features_in_", machine["shape_fit_"].item(1));
}

void record_probability(const Part& machine) {
  if (is_fitted(machine)) machine.set("_effective_probability", machine["probability"].truth());
}

}  // namespace

void svm_steps(Steps& steps) {
  const std::string classifiers = "SVC NuSVC";
  const std::string others = "SVR NuSVR OneClassSVM";
  const std::string libsvm = classifiers + " " + others;
  const std::string liblinear = "LinearSVC LinearSVR";
  for (const std::string base : {"SVC", "NuSVC"}) {
    steps.compat({"firkin.compat.svm", "BatchScaled" + base, "sklearn.svm._classes", base,
                  "one-vs-rest scores that are scaled by the largest in each call"});
  }
  steps.compat({"firkin.compat.svm", "ColumnOneClassSVM", "sklearn.svm._classes", "OneClassSVM",
                "a decision function that gives a column"});

  steps.at({0, 19}, classifiers + " LinearSVC").retires("class_weight", "auto", "balanced");
  steps.at({0, 20}, libsvm).drops("_impl");
  steps.at({0, 20}, "OneClassSVM").up(add_offset);
  steps.at({0, 21}, classifiers).up(keep_batch_scaling);
  steps.at({0, 22}, libsvm)
      .retires("gamma", "auto_deprecated", "auto")
      .renames("n_support_", "_n_support");
  steps.at({0, 22}, classifiers).adds("break_ties", false);
  steps.at({0, 23}, libsvm)
      .renames("probA_", "_probA")
      .renames("probB_", "_probB")
      .up(count_features);
  steps.at({0, 23}, classifiers).retires("decision_function_shape", none, "ovo");
  steps.at({0, 23}, others).up(count_support_vectors);
  steps.at({1, 2}, others).drops("class_weight_");
  steps.at({1, 9}, libsvm).up(record_probability).drops_going_down("_effective_probability");
  steps.at({1, 9}, classifiers).respells("probability", false, "deprecated");

  steps.at({0, 23}, liblinear).up(counting_features("coef_"));
  steps.at({0, 23}, "LinearSVC")
      .retires("loss", "l1", "hinge")
      .retires("loss", "l2", "squared_hinge");
  steps.at({0, 23}, "LinearSVR")
      .retires("loss", "l1", "epsilon_insensitive")
      .retires("loss", "l2", "squared_epsilon_insensitive");
  steps.at({1, 5}, liblinear).retires("dual", "warn", true);
}

}  // namespace firkin::migration
