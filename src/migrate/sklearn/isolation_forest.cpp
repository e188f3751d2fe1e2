#include <cmath>
#include <numbers>

#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"
#include "migrate/sklearn/tree.h"

namespace firkin::migration {
namespace {

/// A threshold is a percentile of the training rows' scores, so one of them may lie exactly on it.
/// Moving it by this much keeps that row on its side when the score is rounded differently.
constexpr double kMargin = 1e-13;

/// What `release` took for the mean depth of a tree over this many samples.
double mean_depth(Release release, double samples) {
  if (release >= Release{0, 21} && samples <= 2) return samples == 2 ? 1 : 0;
  if (samples <= 1) return 1;
  const double harmonic = release < Release{0, 19} ? std::log(samples) + 0.5772156649
                                                   : std::log(samples - 1) + std::numbers::egamma;
  return 2 * harmonic - 2 * (samples - 1) / samples;
}

std::vector<std::int64_t> path_lengths(const Records& nodes) {
  std::vector<std::int64_t> lengths(static_cast<std::size_t>(nodes.size()), 1);
  for (std::int64_t node = 0; node < nodes.size(); ++node) {
    if (nodes.integer(node, kLeft) == -1) continue;
    for (const TreeField side : {kLeft, kRight}) {
      const std::int64_t child = nodes.integer(node, side);
      if (child <= node || child >= nodes.size()) invalid("node {} has child {}", node, child);
      lengths[static_cast<std::size_t>(child)] = lengths[static_cast<std::size_t>(node)] + 1;
    }
  }
  return lengths;
}

/// From 1.3 each node's depth is looked up in two tables. They are filled by the formula of the
/// release that grew the trees, and scaled to undo the divisor that is used today.
void tabulate_depths(const Part& forest) {
  if (!forest.has("estimators_")) return;
  const Release origin = forest.saved_by();
  const double drawn = forest["max_samples_"].number();
  const double scale = drawn > 1 ? mean_depth({1, 3}, drawn) / mean_depth(origin, drawn) : 1;
  const Maker make = forest.make();
  std::vector<Given> all_lengths;
  std::vector<Given> all_rests;
  for (const Part& member : forest["estimators_"].items()) {
    const Records nodes = tree_nodes(member["tree_"]);
    const auto lengths = path_lengths(nodes);
    std::vector<double> rests;
    for (const std::int64_t length : lengths) {
      const double rest = mean_depth(origin, nodes.number(std::ssize(rests), kSamples));
      const auto depth = static_cast<double>(length - 1);
      rests.push_back(scale == 1 ? rest : (depth + rest) * scale - depth);
    }
    all_lengths.emplace_back(make.integers(lengths));
    all_rests.emplace_back(make.array(rests));
  }
  forest.set("_decision_path_lengths", make.tuple(all_lengths));
  forest.set("_average_path_length_per_tree", make.tuple(all_rests));
  forest.set("_max_samples", forest["max_samples_"]);
  if (forest.kept_as().empty() && !forest["contamination"].is("auto")) {
    forest.set("offset_", forest["offset_"].number() - kMargin);
  }
}

void add_offset(const Part& forest) {
  if (!forest.has("threshold_")) return;
  forest.set("offset_", -0.5);
  // A score that equalled the threshold meant an outlier.
  forest.set("_threshold_", forest["threshold_"].number() + 2 * kMargin);
  forest.drop("threshold_");
}

void keep_threshold(const Part& forest) {
  if (!forest.get("behaviour").is("old")) return;
  forest.keep_as("ThresholdIsolationForest");
  if (forest.has("_threshold_")) forest.set("threshold_", forest["_threshold_"].number() - kMargin);
}

/// Before 1.5 the constructor made the pattern for the trees.
void restore_template(const Part& forest) {
  forest.set("estimator", forest.make().estimator("sklearn.tree._classes", "ExtraTreeRegressor",
                                                  {{"criterion", "squared_error"},
                                                   {"splitter", "random"},
                                                   {"max_depth", none},
                                                   {"min_samples_split", 2},
                                                   {"min_samples_leaf", 1},
                                                   {"min_weight_fraction_leaf", 0.0},
                                                   {"max_features", 1},
                                                   {"max_leaf_nodes", none},
                                                   {"random_state", forest["random_state"]},
                                                   {"min_impurity_decrease", 0.0},
                                                   {"class_weight", none},
                                                   {"ccp_alpha", 0.0},
                                                   {"monotonic_cst", none}}));
}

}  // namespace

void isolation_forest_steps(Steps& steps) {
  steps.compat({"firkin.compat.ensemble", "ThresholdIsolationForest", "sklearn.ensemble._iforest",
                "IsolationForest", "a decision function that is not shifted by the threshold"});
  const std::string_view forest = "IsolationForest";
  steps.at({0, 20}, forest).adds("behaviour", "old").up(add_offset);
  steps.at({0, 22}, forest)
      .retires("contamination", "legacy", 0.1)
      .up(keep_threshold)
      .drops("_contamination _threshold_");
  steps.at({0, 24}, forest).removes("behaviour", "deprecated");
  steps.at({1, 3}, forest).up(tabulate_depths);
  steps.at({1, 5}, forest)
      .up([](const Part& object) { object.set("estimator", none); })
      .down(restore_template);
}

}  // namespace firkin::migration
