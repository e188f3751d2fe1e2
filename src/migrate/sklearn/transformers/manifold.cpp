#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

void embeddings(Steps& steps) {
  steps.at({0, 22}, "Isomap")
      .adds("metric", "minkowski")
      .adds("p", 2)
      .adds("metric_params", none)
      .drops("training_data_");
  steps.at({1, 1}, "Isomap").adds("radius", none);
  steps.at({1, 0}, "Isomap LocallyLinearEmbedding").up([](const Part& model) {
    const auto features = extent(model.get("nbrs_").get("_fit_X"), 1);
    if (features) model.set_default("n_features_in_", *features);
  });
  outputs_from(steps, "Isomap LocallyLinearEmbedding", "embedding_", 1);
  steps.at({1, 2}, "SpectralEmbedding").adds_for_fit("eigen_tol", "auto");
}

/// 1.5 and 1.6 have both names.
void use_max_iter(const Part& tsne) {
  if (tsne.get("n_iter").is_number()) tsne.set("max_iter", tsne["n_iter"]);
  tsne.set("n_iter", "deprecated");
}

void use_n_iter(const Part& tsne) {
  if (tsne["n_iter"].is_number()) return;
  tsne.set("n_iter", tsne["max_iter"].is_none() ? Given(1000) : Given(tsne["max_iter"]));
  tsne.drop("max_iter");
}

void tsne(Steps& steps) {
  steps.at({0, 19}, "TSNE").renames("n_iter_final", "n_iter_");
  steps.at({0, 22}, "TSNE").adds_for_fit("n_jobs", none);
  steps.at({1, 1}, "TSNE").adds_for_fit("metric_params", none);
  steps.at({1, 2}, "TSNE")
      .retires("learning_rate", "warn", 200.0)
      .retires("init", "warn", "random")
      .renames("_learning_rate", "learning_rate_")
      .drops("_init");
  steps.at({1, 3}, "TSNE").drops("square_distances");
  steps.at({1, 5}, "TSNE").up(use_max_iter).adds_for_fit("max_iter", none).down(use_n_iter);
  steps.at({1, 7}, "TSNE")
      .up(use_max_iter)
      .removes("n_iter", "deprecated")
      .retires("max_iter", none, 1000)
      .drops("_max_iter");
}

/// In 1.8 `metric` stopped being a flag, and took over from `dissimilarity`.
void name_the_metric(const Part& mds) {
  mds.set("metric_mds", mds["metric"].truth());
  mds.set("metric", mds["dissimilarity"]);
  mds.set("dissimilarity", "deprecated");
}

void flag_the_metric(const Part& mds) {
  const Part metric = mds["metric"];
  if (mds["dissimilarity"].is("deprecated")) {
    if (!metric.is_number() && !metric.is_any({"euclidean", "precomputed"})) {
      mds.refuse("it uses a metric that MDS lacks in that release");
    }
    mds.set("dissimilarity", metric.is_number() ? Given("euclidean") : Given(metric));
  }
  if (!metric.is_number()) mds.set("metric", mds["metric_mds"]);
  if (mds["init"].is("warn")) mds.drop("init");
  mds.drop("metric_mds _metric_mds _metric _init");
}

void mds(Steps& steps) {
  steps.at({1, 2}, "MDS").adds_for_fit("normalized_stress", false);
  steps.at({1, 4}, "MDS").retires("normalized_stress", "warn", false);
  steps.at({1, 7}, "MDS").down([](const Part& model) {
    if (model["n_init"].is("warn")) model.set("n_init", 4);
  });
  steps.at({1, 8}, "MDS")
      .adds_for_fit("init", "random")
      .adds_for_fit("metric_params", none)
      .up(name_the_metric)
      .down(flag_the_metric);
  steps.at({1, 9}, "MDS").retires("n_init", "warn", 4);
  steps.at({1, 10}, "MDS")
      .up([](const Part& model) {
        if (model["metric"].is_number()) {
          model.set("metric_mds", model["metric"].truth());
          model.set("metric", "euclidean");
        }
        if (!model["dissimilarity"].is("deprecated")) model.rename("dissimilarity", "metric");
      })
      .removes("dissimilarity", "deprecated")
      .retires("init", "warn", "random")
      .drops("_init _metric _metric_mds");
  steps.at({1, 8}, "ClassicalMDS").introduces();
}

}  // namespace

void manifold_steps(Steps& steps) {
  embeddings(steps);
  tsne(steps);
  mds(steps);
}

}  // namespace firkin::migration
