#include "models/neighbors_tree.h"

#include <algorithm>
#include <array>

#include "models/elements.h"

namespace firkin {
namespace {

/// The positions in the tuple that is the tree's state.
enum Part : std::uint8_t {
  kData = 0,
  kOrder = 1,
  kNodes = 2,
  kBounds = 3,
  kLeafSize = 4,
  kNodeCount = 6,
  kMetric = 11,
  kWeights = 12
};

Value part(const Value& tree, Part which, std::string_view name) {
  return {tree.graph(), tree.state().item(which).id(), tree.ledger(), name};
}

}  // namespace

NeighborsTreeView::NeighborsTreeView(const Value& tree)
    : tree_(tree),
      points_(part(tree, kData, "data").shape(2)[0]),
      features_(part(tree, kData, "data").shape(2)[1]) {
  if (points_ == 0 || features_ == 0) invalid("it holds no points");
  order().expect_shape({points_});
  Integers(order()).expect_within(0, points_);

  const std::int64_t nodes = part(tree, kNodeCount, "n_nodes").integer();
  if (nodes < 1 || part(tree, kLeafSize, "leaf_size").integer() < 1)
    invalid("it has no nodes, or no leaf size");
  this->nodes().expect_shape({nodes});
  const std::int64_t corners = tree.class_name().starts_with("KDTree") ? 2 : 1;
  bounds().expect_shape({corners, nodes, features_});
  check_nodes(this->nodes());

  if (const Value weights = part(tree, kWeights, "sample_weight"); !weights.is_none()) {
    weights.expect_shape({points_});
  }
  const auto width = metric_width(part(tree, kMetric, "the metric"));
  if (width && *width != features_) {
    invalid("its metric is for {} features, but its points have {}", *width, features_);
  }
}

Value NeighborsTreeView::order() const { return part(tree_, kOrder, "idx_array"); }
Value NeighborsTreeView::nodes() const { return part(tree_, kNodes, "node_data"); }
Value NeighborsTreeView::bounds() const { return part(tree_, kBounds, "node_bounds"); }

/// A query's results go into room for each point once, so no two leaves may hold the same one.
void NeighborsTreeView::check_nodes(const Value& records) const {
  const Elements nodes(records);
  // Native code reads the records by position, whatever their fields are called.
  const std::array<std::string_view, 4> layout{"idx_start", "idx_end", "is_leaf", "radius"};
  if (!std::ranges::equal(nodes.fields(), layout, {}, &DTypeNode::Field::name)) {
    records.unexpected("the records of a tree's nodes");
  }
  const auto start = nodes.field<std::int64_t>("idx_start", "<i8");
  const auto end = nodes.field<std::int64_t>("idx_end", "<i8");
  const auto is_leaf = nodes.field<std::int64_t>("is_leaf", "<i8");
  if (start[0] != 0 || end[0] != points_) invalid("its root does not hold all {} points", points_);
  for (std::vector<std::int64_t> pending{0}; !pending.empty();) {
    const std::int64_t node = pending.back();
    pending.pop_back();
    if (is_leaf[node] != 0) continue;
    const std::int64_t left = 2 * node + 1;
    const std::int64_t right = left + 1;
    if (right >= nodes.size())
      invalid("node {} is not a leaf, but there are only {} nodes", node, nodes.size());
    if (start[left] != start[node] || end[left] != start[right] || end[right] != end[node] ||
        end[left] < start[left] || end[right] < start[right]) {
      invalid("the children of node {} do not divide its points between them", node);
    }
    pending.insert(pending.end(), {left, right});
  }
}

std::optional<std::int64_t> metric_width(const Value& metric) {
  const std::string_view name = metric.class_name();
  const std::int64_t weights = metric.state().item(1).shape(1)[0];
  if (name.starts_with("Haversine")) return 2;
  if (name.starts_with("SEuclidean") || (name.starts_with("Minkowski") && weights > 0))
    return weights;
  if (!name.starts_with("Mahalanobis")) return std::nullopt;
  const Value matrix = metric.state().item(2);
  const std::int64_t width = matrix.shape(2)[0];
  matrix.expect_shape({width, width});
  return width;
}

}  // namespace firkin
