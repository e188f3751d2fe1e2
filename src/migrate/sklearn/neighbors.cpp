#include <algorithm>
#include <cmath>

#include "migrate/sklearn/common.h"
#include "migrate/sklearn/distances.h"
#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

constexpr const char* kPlainCentroids = "PlainNearestCentroid";

void forget_unfitted(const Part& searcher) {
  if (searcher.get("_fit_X").is_none()) searcher.drop("_fit_X _tree _fit_method");
}

void count_samples(const Part& searcher) {
  if (searcher.has("_fit_X")) searcher.set("n_samples_fit_", matrix_shape(searcher["_fit_X"])[0]);
}

void list_outlier_labels(const Part& classifier) {
  if (!classifier.has("_fit_X")) return;
  const Part label = classifier["outlier_label"];
  const auto outputs =
      classifier["outputs_2d_"].truth() ? classifier["classes_"].items().size() : 1;
  classifier.set(
      "outlier_label_",
      label.is_none() ? label : classifier.make().list(std::vector<Given>(outputs, label)));
}

void reweigh_minkowski(const Part& model) {
  if (!model.get("metric").is("wminkowski")) return;
  const Part asked = model["metric_params"];
  const Part power = asked.has("p") ? asked["p"] : model["p"];
  const Part weights = weights_after_power(asked["w"], power.number());
  model.set("metric", "minkowski");
  model.set("metric_params", with_entry(asked, "w", weights));
  if (model.has("effective_metric_")) {
    model.set("effective_metric_", "minkowski");
    model.set("effective_metric_params_",
              with_entry(model["effective_metric_params_"], "w", weights));
  }
  model.note(
      "the metric 'wminkowski' is now 'minkowski', with weights that give the same distances");
}

/// A search by brute force handed the weights to scipy, which ignored them before its 1.0.
void refuse_doubtful_weights(const Part& searcher) {
  if (searcher.get("_fit_method").is("brute") && searcher["effective_metric_"].is("minkowski") &&
      searcher["effective_metric_params_"].has("w")) {
    searcher.refuse("whether its metric's weights counted depends on the scipy that it ran with");
  }
}

void refuse_kulsinski(const Part& searcher) {
  if (searcher.get("metric").is("kulsinski")) searcher.refuse("the metric 'kulsinski' is gone");
}

void refuse_metric_object(const Part& searcher) {
  if (searcher.get("metric").class_name().find("Distance") != std::string::npos) {
    searcher.refuse("its metric is a DistanceMetric, which that release does not take");
  }
}

/// A factor that equalled the threshold meant an outlier.
void add_offset(const Part& detector) {
  if (!detector.has("threshold_")) return;
  detector.set("offset_", std::nextafter(detector["threshold_"].number(), HUGE_VAL));
  detector.drop("threshold_");
}

void count_density_features(const Part& density) {
  if (!density.has("tree_")) return;
  density.set_default("n_features_in_",
                      density["tree_"].slot(ObjectNode::kState).item(0).shape(2)[1]);
}

void note_lost_weights(const Part& density) {
  const Release origin = density.saved_by();
  if (density.has("tree_") && origin >= Release{0, 20} &&
      (origin < Release{0, 20, 4} || origin == Release{0, 21})) {
    density.note("that release did not save sample weights, so fit it again if it had any");
  }
}

void keep_any_metric(const Part& classifier) {
  if (!classifier["metric"].is_any({"euclidean", "manhattan"})) classifier.keep_as(kPlainCentroids);
}

/// Probabilities need the spread of each feature, which was not recorded.
void keep_plain_votes(const Part& classifier) {
  if (classifier.has("centroids_")) classifier.keep_as(kPlainCentroids);
}

/// It used to name a column for each feature that went in, even if fewer came out.
void forget_output_count(const Part& analysis) {
  const auto count = analysis.find("_n_features_out");
  if (count && !count->is(analysis["components_"].shape(2)[0])) {
    analysis.note("get_feature_names_out now gives just one name for each column of the output");
  }
  analysis.drop("_n_features_out");
}

void refuse_priors(const Part& classifier) {
  if (!classifier.kept_as().empty()) return;
  if (!classifier["priors"].is("uniform")) {
    classifier.refuse("it uses priors, which that release lacks");
  }
  if (classifier.has("centroids_") && classifier["metric"].is("euclidean")) {
    classifier.note("this release has no predict_proba or decision_function for it");
  }
}

void searcher_steps(Steps& steps) {
  const std::string transformers = "KNeighborsTransformer RadiusNeighborsTransformer";
  const std::string searchers =
      "NearestNeighbors KNeighborsClassifier KNeighborsRegressor RadiusNeighborsClassifier "
      "RadiusNeighborsRegressor LocalOutlierFactor " +
      transformers;
  steps.at({0, 19, 1}, searchers).up(refuse_doubtful_weights);
  steps.at({0, 20}, "LocalOutlierFactor").adds("novelty", false).up(add_offset);
  steps.at({0, 21}, "LSHForest").abandons("Fit a NearestNeighbors on the same rows.");
  steps.at({0, 22}, searchers).up(forget_unfitted).up(count_samples);
  steps.at({0, 22}, "RadiusNeighborsClassifier").up(list_outlier_labels);
  steps.at({0, 22}, "LocalOutlierFactor")
      .retires("contamination", "legacy", 0.1)
      .drops("_contamination");
  steps.at({0, 23}, searchers).up(counting_features("_fit_X"));
  steps.at({1, 1}, transformers).up(once_fitted("_fit_X", [](const Part& transformer) {
    transformer.set("_n_features_out", transformer["n_samples_fit_"]);
  }));
  steps.at({1, 3}, searchers + " KernelDensity").up(reweigh_minkowski).up(refuse_kulsinski);
  steps.at({1, 4}, searchers).down(refuse_metric_object);
}

}  // namespace

void neighbors_steps(Steps& steps) {
  searcher_steps(steps);

  steps.at({0, 22}, "KernelDensity").up(note_lost_weights);
  steps.at({0, 23}, "KernelDensity").up(count_density_features);
  steps.at({1, 2}, "KernelDensity").up(once_fitted("tree_", [](const Part& density) {
    density.set("bandwidth_", density["bandwidth"]);
  }));

  steps.compat({"firkin.compat.neighbors", kPlainCentroids, "sklearn.neighbors._nearest_centroid",
                "NearestCentroid", "its metric, and gives labels but no probabilities"});
  steps.at({0, 23}, "NearestCentroid").up(counting_features("centroids_"));
  steps.at({1, 5}, "NearestCentroid").up(keep_any_metric);
  steps.at({1, 6}, "NearestCentroid")
      .adds_for_fit("priors", "uniform")
      .drops_going_down("class_prior_ deviations_ within_class_std_dev_")
      .up(keep_plain_votes)
      .down(refuse_priors);

  const std::string_view analysis = "NeighborhoodComponentsAnalysis";
  const Edit count_outputs = once_fitted("components_", [](const Part& model) {
    model.set("_n_features_out", model["components_"].shape(2)[0]);
  });
  steps.at({0, 23}, analysis).up(counting_features("components_"));
  steps.at({1, 1}, analysis).up(count_outputs);
  steps.at({1, 5}, analysis).up(forget_output_count).down(count_outputs);
}

}  // namespace firkin::migration
