#include <unordered_set>

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kMeans = "KMeans MiniBatchKMeans";
constexpr const char* kAgglomerations = "AgglomerativeClustering FeatureAgglomeration";

/// What `partial_fit` goes on from. The counts are now sums of weights, of the centres' type.
void record_progress(const Part& model) {
  if (!model.has("cluster_centers_")) return;
  if (const auto counts = model.find("_counts")) {
    model.set("_counts",
              model.make().array(counts->numbers(), {}, model["cluster_centers_"].dtype()));
  }
  model.set_default("_batch_size", model["batch_size"]);
  model.set_default("_n_since_last_reassign", 0);
}

void k_means(Steps& steps) {
  for (const std::string_view base : words_of(kMeans)) {
    steps.compat({"firkin.compat.cluster", fmt::format("Casting{}", base),
                  "sklearn.cluster._kmeans", std::string(base), "taking rows of either precision"});
  }
  steps.at({0, 23}, kMeans).up([](const Part& model) {
    if (!model.has("cluster_centers_")) return;
    model.set("_n_threads", 1);
    if (is_library_class(model)) model.keep_as("Casting" + model.class_name());
  });
  steps.at({0, 24}, "MiniBatchKMeans")
      .renames("counts_", "_counts")
      .renames("init_size_", "_init_size")
      .renames("random_state_", "_random_state");
  steps.at({1, 0}, kMeans).removes("precompute_distances", "deprecated").removes("n_jobs", none);
  steps.at({1, 0}, "MiniBatchKMeans").up(record_progress);
  steps.at({1, 1}, "MiniBatchKMeans").drops("algorithm _algorithm copy_x");
  outputs_from(steps, kMeans, "cluster_centers_");
  // 1.1 deprecated these, and 1.4 removed them.
  for (const Release release : {Release{1, 1}, Release{1, 4}}) {
    steps.at(release, "KMeans")
        .retires("algorithm", "auto", "lloyd")
        .retires("algorithm", "full", "lloyd");
  }
  steps.at({1, 4}, "KMeans").retires("n_init", "warn", 10);
  steps.at({1, 4}, "MiniBatchKMeans").retires("n_init", "warn", 3);
}

void count_clusters(const Part& model) {
  if (!model.has("labels_")) return;
  const auto labels = model["labels_"].integers();
  model.set_default("n_clusters_", std::unordered_set(labels.begin(), labels.end()).size());
}

void affinity_to_metric(const Part& model) {
  if (model["affinity"].is("deprecated")) return;
  model.set("metric", model["affinity"]);
  model.set("affinity", "deprecated");
}

void agglomerations(Steps& steps) {
  steps.at({0, 21}, kAgglomerations)
      .adds_for_fit("distance_threshold", none)
      .renames("n_components_", "n_connected_components_")
      .up(count_clusters);
  steps.at({0, 22}, "AgglomerativeClustering").removes("pooling_func", "deprecated");
  steps.at({0, 24}, kAgglomerations).adds_for_fit("compute_distances", false);
  inputs_from(steps, "FeatureAgglomeration", "labels_");
  steps.at({1, 1}, "FeatureAgglomeration").up(copying("n_clusters_", "_n_features_out"));
  steps.at({1, 2}, kAgglomerations).up(affinity_to_metric).adds("metric", none);
  steps.at({1, 4}, kAgglomerations)
      .up(affinity_to_metric)
      .removes("affinity", "deprecated")
      .retires("metric", none, "euclidean");
  steps.at({1, 6}, kAgglomerations).retires("metric", none, "euclidean").drops("_metric");
}

void birch(Steps& steps) {
  inputs_from(steps, "Birch", "subcluster_centers_", 1);
  outputs_from(steps, "Birch", "subcluster_centers_");
  steps.at({1, 2}, "Birch").drops("fit_ partial_fit_ _deprecated_fit _deprecated_partial_fit");
  steps.at({1, 6}, "Birch").respells("copy", true, "deprecated");
  steps.at({1, 8}, "Birch").removes("copy", "deprecated");
}

void densities(Steps& steps) {
  steps.at({0, 19}, "DBSCAN").adds_for_fit("metric_params", none);
  inputs_from(steps, "DBSCAN", "components_", 1);
  steps.at({0, 22}, "MeanShift").adds_for_fit("max_iter", 300);
  steps.at({1, 0}, "OPTICS").adds_for_fit("memory", none);
  for (const auto& [from, to] : {std::pair{"kdtree", "kd_tree"}, {"balltree", "ball_tree"}}) {
    steps.at({1, 4}, "HDBSCAN").respells("algorithm", from, to);
    steps.at({1, 6}, "HDBSCAN").retires("algorithm", from, to);
  }
  steps.at({1, 10}, "HDBSCAN").retires("copy", "warn", false);
  steps.at({1, 8}, "HDBSCAN").down([](const Part& model) {
    if (model["copy"].is("warn")) model.set("copy", false);
  });
}

void graphs(Steps& steps) {
  steps.at({0, 22}, "SpectralClustering").adds_for_fit("n_components", none);
  steps.at({0, 24}, "SpectralClustering").adds_for_fit("verbose", false);
  steps.at({1, 0}, "SpectralBiclustering SpectralCoclustering").removes("n_jobs", "deprecated");
  inputs_from(steps, "SpectralBiclustering SpectralCoclustering", "column_labels_");
  steps.at({0, 23}, "AffinityPropagation").adds_for_fit("random_state", 0);
  steps.at({1, 0}, "AffinityPropagation").retires("random_state", "warn", 0);
}

}  // namespace

void cluster_steps(Steps& steps) {
  k_means(steps);
  agglomerations(steps);
  birch(steps);
  densities(steps);
  graphs(steps);
  inputs_from(steps, "AffinityPropagation KMeans MeanShift MiniBatchKMeans", "cluster_centers_", 1);
}

}  // namespace firkin::migration
