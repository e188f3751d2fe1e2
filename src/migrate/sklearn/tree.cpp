#include "migrate/sklearn/tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

constexpr std::array<RecordField, 8> kNodeLayout{{{"left_child", "<i8"},
                                                  {"right_child", "<i8"},
                                                  {"feature", "<i8"},
                                                  {"threshold", "<f8"},
                                                  {"impurity", "<f8"},
                                                  {"n_node_samples", "<i8"},
                                                  {"weighted_n_node_samples", "<f8"},
                                                  {"missing_go_to_left", "|u1"}}};

bool left_is_larger(const Records& nodes, std::int64_t node) {
  return nodes.integer(nodes.integer(node, kLeft), kSamples) >
         nodes.integer(nodes.integer(node, kRight), kSamples);
}

/// A tree that saw no missing values sends them to the child with more samples.
void add_missing_directions(const Part& tree) {
  Records nodes = tree_nodes(tree, "left_cat_bitset split_kind");
  if (nodes.had(kMissingGoLeft)) return;
  for (std::int64_t node = 0; node < nodes.size(); ++node) {
    if (nodes.integer(node, kLeft) == -1) continue;
    nodes.set(node, kMissingGoLeft, left_is_larger(nodes, node) ? 1 : 0);
  }
  tree.set("nodes", nodes.array());
}

/// Adds in numpy's order, since a tie between two classes in a forest depends on the last bit.
double numpy_sum(std::span<const double> terms) {
  constexpr std::size_t kLanes = 8;
  constexpr std::size_t kBlock = 128;
  if (terms.size() < kLanes) return std::accumulate(terms.begin(), terms.end(), 0.0);
  if (terms.size() > kBlock) {
    const std::size_t half = terms.size() / 2 / kLanes * kLanes;
    return numpy_sum(terms.first(half)) + numpy_sum(terms.subspan(half));
  }
  std::array<double, kLanes> lane{};
  const std::size_t whole = terms.size() / kLanes * kLanes;
  for (std::size_t i = 0; i < whole; ++i) lane[i % kLanes] += terms[i];
  const auto rest = terms.subspan(whole);
  return std::accumulate(
      rest.begin(), rest.end(),
      ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7])));
}

/// Calls `edit` with the node's number and its class values, for each node and output. The class
/// that comes first stays first, even where rounding makes a tie.
template <class RowEdit>
void edit_class_values(const Part& classifier, RowEdit edit) {
  const Part tree = classifier["tree_"].copy();
  const Shape shape = tree["values"].shape(3);
  const auto classes = tree.slot(ObjectNode::kArgs).item(1).integers();
  if (std::ssize(classes) != shape[1] || classes.empty() || std::ranges::min(classes) < 1 ||
      std::ranges::max(classes) > shape[2]) {
    invalid("the values of its tree do not fit its classes");
  }
  std::vector<double> values = tree["values"].numbers();
  for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    const std::span own(
        values.begin() + row * shape[2],
        static_cast<std::size_t>(classes[static_cast<std::size_t>(row % shape[1])]));
    const auto first = std::ranges::max_element(own);
    edit(row / shape[1], own);
    if (const auto now = std::ranges::max_element(own); now != first) {
      *first = std::nextafter(*now, HUGE_VAL);
    }
  }
  tree.set("values", tree.make().array(values, shape));
  classifier.set("tree_", tree);
}

void counts_to_fractions(const Part& classifier) {
  if (!classifier.has("tree_")) return;
  edit_class_values(classifier, [](std::int64_t /*node*/, std::span<double> counts) {
    const double total = numpy_sum(counts);
    for (double& count : counts) count /= total == 0 ? 1 : total;
  });
}

void fractions_to_counts(const Part& classifier) {
  if (!classifier.has("tree_")) return;
  const Records nodes = tree_nodes(classifier["tree_"]);
  edit_class_values(classifier, [&](std::int64_t node, std::span<double> fractions) {
    const double weight = nodes.number(node, kWeight);
    if (weight <= 0) return;
    for (double& value : fractions) {
      value *= weight;
      // Whole counts come back exactly, and so give the very same fractions.
      if (std::abs(value - std::round(value)) <= 1e-15 * value) value = std::round(value);
    }
  });
}

}  // namespace

Records tree_nodes(const Part& tree, std::string_view dropped_fields) {
  return {tree["nodes"], kNodeLayout, 8, dropped_fields};
}

/// Such a tree gives itself away by sending them to the smaller child, or by splitting them off.
void refuse_missing_values(const Part& estimator) {
  if (!estimator.has("tree_")) return;
  const Records nodes = tree_nodes(estimator["tree_"]);
  for (std::int64_t node = 0; node < nodes.size(); ++node) {
    if (nodes.integer(node, kLeft) == -1) continue;
    if (std::isinf(nodes.number(node, kThreshold)) ||
        (nodes.integer(node, kMissingGoLeft) == 1 && !left_is_larger(nodes, node))) {
      estimator.refuse("it was fitted on missing values, which that release does not take here");
    }
  }
}

void growth_steps(Steps& steps, std::string_view classes, const Given& max_features_auto) {
  steps.at({0, 19}, classes)
      .adds("min_impurity_decrease", 0.0)
      .retires("class_weight", "auto", "balanced")
      .retires("class_weight", "subsample", "balanced_subsample");
  steps.at({0, 23}, classes).up(counting_features("n_features_"));
  steps.at({1, 0}, classes)
      .up(counting_features("n_features_"))
      .drops("n_features_")
      .up([](const Part& model) {
        if (model.get("min_impurity_split").is_any({none, 1e-7, 0})) return;
        model.note("min_impurity_split was dropped, which matters only to a new fit");
      })
      .removes("min_impurity_split", none);
  steps.at({1, 2}, classes)
      .retires("criterion", "mse", "squared_error")
      .retires("criterion", "mae", "absolute_error");
  steps.at({1, 3}, classes).retires("max_features", "auto", max_features_auto);
}

void tree_steps(Steps& steps) {
  const std::string classifiers = "DecisionTreeClassifier ExtraTreeClassifier";
  const std::string regressors = "DecisionTreeRegressor ExtraTreeRegressor";
  const std::string trees = classifiers + " " + regressors;

  steps.at({0, 19}, trees)
      .up(dropping_unset("tree_ n_features_ n_outputs_ classes_ n_classes_ max_features_"));
  growth_steps(steps, classifiers, "sqrt");
  growth_steps(steps, regressors, 1.0);
  steps.at({0, 22}, trees).adds("ccp_alpha", 0.0);
  steps.at({0, 24}, trees).removes("presort", "deprecated");
  steps.at({0, 24}, regressors).drops("classes_ n_classes_");
  steps.at({1, 3}, "Tree").up(add_missing_directions);
  steps.at({1, 4}, trees).adds_for_fit("monotonic_cst", none);
  steps.at({1, 4}, classifiers).up(counts_to_fractions).down(fractions_to_counts);
  steps.at({1, 6}, "ExtraTreeClassifier ExtraTreeRegressor").down(refuse_missing_values);
  steps.at({1, 9}, trees).down([](const Part& tree) {
    if (tree["criterion"].is("absolute_error") || !tree["monotonic_cst"].is_none()) {
      refuse_missing_values(tree);
    }
  });
  steps.at({1, 9}, regressors).retires("criterion", "friedman_mse", "squared_error");
}

}  // namespace firkin::migration
