#include "migrate/sklearn/distances.h"

#include <array>
#include <cmath>

#include "migrate/records.h"
#include "migrate/sklearn/families.h"

// The compiled metrics, and the trees that search by them. Their state is a tuple.

namespace firkin::migration {
namespace {

constexpr std::string_view kMetrics = "sklearn.metrics._dist_metrics";

/// The first releases pickled both kinds of tree as the base class in their module.
void name_tree(const Part& tree) {
  const bool is_ball = tree.dotted_name().starts_with("sklearn.neighbors._ball_tree.");
  tree.become(is_ball ? "sklearn.neighbors._ball_tree" : "sklearn.neighbors._kd_tree",
              is_ball ? "BallTree" : "KDTree");
}

void add_sample_weights(const Part& tree) {
  constexpr std::size_t kPartsWithoutWeights = 12;
  auto state = givens(tree.slot(ObjectNode::kState).items());
  if (state.size() != kPartsWithoutWeights) return;
  state.emplace_back(none);
  tree.set_slot(ObjectNode::kState, tree.make().tuple(state));
}

/// A Python of 32 bits, once usual on Windows, saved positions in four bytes.
void widen_positions(const Part& tree) {
  static constexpr std::array<RecordField, 4> kLayout{
      {{"idx_start", "<i8"}, {"idx_end", "<i8"}, {"is_leaf", "<i8"}, {"radius", "<f8"}}};
  const Part state = tree.slot(ObjectNode::kState);
  if (state.item(1).dtype() == "<i8") return;
  const Part nodes = Records(state.item(2), kLayout).array();
  auto parts = givens(state.items());
  parts[1] = tree.make().integers(state.item(1).integers());
  parts[2] = nodes;
  tree.set_slot(ObjectNode::kState, tree.make().tuple(parts));
}

void set_weights(const Part& metric, const Part& weights) {
  const Part state = metric.slot(ObjectNode::kState);
  metric.set_slot(ObjectNode::kState, metric.make().tuple({state.item(0), weights, state.item(2)}));
}

/// Every metric held one unused zero, which Minkowski's would now take for a weight.
void clear_placeholder(const Part& metric) {
  if (metric.slot(ObjectNode::kState).item(1).numbers() == std::vector{0.0}) {
    set_weights(metric, metric.make().array({}));
  }
}

void reweigh(const Part& metric) {
  const Part state = metric.slot(ObjectNode::kState);
  set_weights(metric, weights_after_power(state.item(1), state.item(0).number()));
  metric.become(kMetrics, "MinkowskiDistance64");
}

}  // namespace

Part weights_after_power(const Part& weights, double p) {
  std::vector<double> raised = weights.numbers();
  for (double& weight : raised) weight = std::pow(std::abs(weight), p);
  return weights.make().array(raised);
}

void distance_steps(Steps& steps) {
  steps.at({0, 20}, "BinaryTree").up(name_tree);
  // Some releases of 0.20 and 0.21 took weights but did not save them.
  steps.at({0, 22}, "KDTree BallTree").up(add_sample_weights);
  steps.at({1, 1}, "MinkowskiDistance").up(clear_placeholder);
  steps.at({1, 3}, "KDTree BallTree").up(widen_positions);
  steps.at({1, 3}, "WMinkowskiDistance").up(reweigh);
  for (const std::string_view stem :
       words_of("BrayCurtis Canberra Chebyshev Dice Euclidean Hamming Haversine Jaccard Kulsinski "
                "Mahalanobis Manhattan Matching Minkowski PyFunc RogersTanimoto RussellRao "
                "SEuclidean SokalMichener SokalSneath")) {
    const std::string name = std::string(stem) + "Distance";
    steps.at({1, 3}, name).up([=](const Part& metric) { metric.become(kMetrics, name + "64"); });
  }
  steps.at({1, 4}, "KDTree64 BallTree64").down(name_tree);
  steps.at({1, 4}, "KDTree32 BallTree32").introduces();
}

}  // namespace firkin::migration
