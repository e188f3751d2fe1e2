#include <algorithm>
#include <array>

#include "graph/text.h"
#include "models/elements.h"
#include "models/neighbors_tree.h"
#include "models/svm.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

void check_libsvm(const Value& estimator) {
  constexpr std::array kFitted{"support_", "support_vectors_", "_n_support", "_dual_coef_"};
  if (std::ranges::any_of(kFitted,
                          [&](const char* name) { return estimator.find(name).has_value(); })) {
    const SvmView checked(estimator);
  }
}

void check_neighbors_tree(const Value& tree) { const NeighborsTreeView checked(tree); }

void check_distance(const Value& metric) { metric_width(metric); }

/// A graph of neighbours has a column for each fitted sample, and takes its indexes from the tree.
void check_neighbors(const Value& estimator) {
  const auto tree = estimator.find_set("_tree");
  if (!tree) return;
  const std::int64_t points = NeighborsTreeView(*tree).points();
  if (points != estimator["n_samples_fit_"].integer()) {
    invalid("its tree holds {} points, but it states {}", points,
            estimator["n_samples_fit_"].integer());
  }
}

void check_neighbor_labels(const Value& classifier) {
  const auto labels = classifier.find("_y");
  if (!labels || classifier["outputs_2d_"].integer() != 0) return;
  labels->expect_shape({classifier["n_samples_fit_"].integer()});
  Integers(*labels).expect_within(0, classifier["classes_"].shape(1)[0]);
}

void check_cluster_centers(const Value& estimator) {
  const auto centers = estimator.find("cluster_centers_");
  if (!centers) return;
  const std::int64_t clusters = centers->shape(2)[0];
  if (clusters == 0) invalid("it has no clusters");
  centers->expect_shape({clusters, estimator["n_features_in_"].integer()});
  if (const auto counts = estimator.find("_counts")) counts->expect_shape({clusters});
}

void check_bisecting_tree(const Value& estimator) {
  const auto root = estimator.find("_bisecting_tree");
  if (!root) return;
  const std::int64_t features = estimator["n_features_in_"].integer();
  std::unordered_set<NodeId> seen;
  for (std::vector<Value> pending{*root}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (!seen.insert(node.id()).second) invalid("a cluster is among its own parts");
    // Rows are compared only with the centres below the root, whose own may be a numpy matrix.
    if (node.id() != root->id()) node["center"].expect_shape({features});
    if (node.find_set("left")) pending.insert(pending.end(), {node["left"], node["right"]});
  }
}

/// Row i joins two earlier clusters into cluster number `points + i`.
void check_linkage(const Value& estimator) {
  const auto tree = estimator.find_set("_single_linkage_tree_");
  if (!tree) return;
  const std::int64_t points = tree->shape(1)[0] + 1;
  const Elements rows(*tree);
  const auto& fields = rows.fields();
  for (std::size_t side = 0; side < 2; ++side) {
    if (side >= fields.size()) tree->unexpected("the records of a linkage");
    const auto joined = rows.field<std::int64_t>(fields[side].name, "<i8");
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      // Rows with missing values are joined last, under numbers that may be any point's or
      // cluster's.
      if (joined[row] < 0 || joined[row] >= 2 * points - 1) {
        invalid("its linkage joins cluster {}, but there are {}", joined[row], 2 * points - 1);
      }
    }
  }
}

/// The numbers become column indexes of a sparse matrix, which scipy does not check.
void check_vocabulary(const Value& estimator) {
  for (const char* name : {"vocabulary_", "_cached_dict"}) {
    const auto vocabulary = estimator.find_set(name);
    if (!vocabulary) continue;
    if (vocabulary->kind() != Kind::Dict) vocabulary->unexpected("a dict");
    const Graph& graph = estimator.graph();
    const auto pairs = graph.children(vocabulary->id());
    const auto columns = std::ssize(pairs) / 2;
    estimator.ledger().charge(pairs.size_bytes());
    for (std::size_t i = 1; i < pairs.size(); i += 2) {
      const std::int64_t column = Value(graph, pairs[i], estimator.ledger(), name).integer();
      if (column < 0 || column >= columns)
        invalid("{} has column {}, but there are {}", name, column, columns);
    }
  }
}

/// Likewise: each category must land within the columns of its feature.
void check_one_hot(const Value& encoder) {
  const auto categories = encoder.find("categories_");
  if (!categories) return;
  const auto widths = encoder["_n_features_outs"].items();
  const auto mappings = encoder["_infrequent_enabled"].integer() != 0
                            ? encoder.find_set("_default_to_infrequent_mappings")
                            : std::nullopt;
  const auto dropped = encoder.find_set("_drop_idx_after_grouping");
  if (widths.size() != categories->item_count())
    invalid("its output widths do not fit its features");
  for (std::size_t feature = 0; feature < widths.size(); ++feature) {
    const Value drop =
        dropped ? dropped->item(feature) : Value(encoder.graph(), kNone, encoder.ledger());
    const std::int64_t width = widths[feature].integer();
    if (width < 0 || width > INT32_MAX) invalid("feature {} has {} columns", feature, width);
    const std::int64_t codes = width + (drop.is_none() ? 0 : 1);
    if (!drop.is_none() && (drop.integer() < 0 || drop.integer() >= codes)) {
      invalid("it drops category {} of feature {}, which has {}", drop.integer(), feature, codes);
    }
    if (mappings && !mappings->item(feature).is_none()) {
      Integers(mappings->item(feature)).expect_within(0, codes);
    } else if (categories->item(feature).size() != codes) {
      invalid("feature {} has {} categories, but room for {}", feature,
              categories->item(feature).size(), codes);
    }
  }
}

/// A string is followed as attributes. It may only lead through public ones, to importances.
void check_importance_getter(const Value& selector) {
  const auto getter = selector.find("importance_getter");
  if (!getter || getter->is_text("auto") || getter->kind() == Kind::Global ||
      getter->kind() == Kind::Object)
    return;
  const std::string path = "." + std::string(getter->text());
  if (path.find("._") != std::string::npos ||
      !(path.ends_with(".coef_") || path.ends_with(".feature_importances_"))) {
    unchecked("its importance_getter, {}, does not lead to coef_ or feature_importances_",
              quoted(getter->text()));
  }
}

}  // namespace

Checks sklearn_checks() {
  return {{"libsvm", check_libsvm},
          {"neighbors_tree", check_neighbors_tree},
          {"distance", check_distance},
          {"neighbors", check_neighbors},
          {"neighbor_labels", check_neighbor_labels},
          {"cluster_centers", check_cluster_centers},
          {"bisecting_tree", check_bisecting_tree},
          {"linkage", check_linkage},
          {"vocabulary", check_vocabulary},
          {"one_hot", check_one_hot},
          {"importance_getter", check_importance_getter}};
}

}  // namespace firkin
