#include "models/spatial.h"

#include "models/elements.h"

namespace firkin {
namespace {

/// scipy descends a tree by recursion. A balanced one is never deeper than 64.
constexpr std::int64_t kMaxTreeDepth = 2500;
/// scipy keeps a simplex's coordinates in arrays of 32 on the stack.
constexpr std::int64_t kMaxSimplexDimensions = 31;

/// The words of a tree's node. scipy sets the two addresses from the two positions.
enum NodeWord : std::uint8_t {
  kAxis,
  kCount,
  kSplit,
  kBegin,
  kEnd,
  kLessAddress,
  kGreaterAddress,
  kLess,
  kGreater,
  kNodeWords,
};

void check_nodes(const Value& array, std::int64_t points, std::int64_t dimensions) {
  const std::int64_t count = array.shape(2)[0];
  array.expect_shape({count, kNodeWords});
  const Integers words(array);
  const auto word = [&](std::int64_t node, NodeWord which) {
    return words[node * kNodeWords + which];
  };
  if (count == 0 || word(0, kBegin) != 0 || word(0, kEnd) != points) {
    invalid("its root does not cover its {} points", points);
  }
  // Zero until a parent claims the node.
  std::vector<std::int64_t> depths(static_cast<std::size_t>(count));
  const auto depth = [&](std::int64_t node) -> auto& {
    return depths[static_cast<std::size_t>(node)];
  };
  depth(0) = 1;
  for (std::int64_t node = 0; node < count; ++node) {
    if (depth(node) == 0) invalid("node {} has no parent", node);
    if (depth(node) > kMaxTreeDepth) unchecked("it is more than {} levels deep", kMaxTreeDepth);
    const std::int64_t begin = word(node, kBegin);
    const std::int64_t end = word(node, kEnd);
    if (begin < 0 || end < begin || end > points || word(node, kCount) != end - begin) {
      invalid("node {} holds {} points, from {} up to {}", node, word(node, kCount), begin, end);
    }
    const std::int64_t axis = word(node, kAxis);
    if (axis == -1) continue;
    if (axis < 0 || axis >= dimensions) {
      invalid("node {} splits axis {} of {}", node, axis, dimensions);
    }
    const std::int64_t less = word(node, kLess);
    const std::int64_t greater = word(node, kGreater);
    for (const std::int64_t child : {less, greater}) {
      if (child <= node || child >= count || depth(child) != 0) {
        invalid("node {} cannot have child {} in a tree of {} nodes", node, child, count);
      }
      depth(child) = depth(node) + 1;
    }
    if (word(less, kBegin) != begin || word(less, kEnd) != word(greater, kBegin) ||
        word(greater, kEnd) != end) {
      invalid("the children of node {} do not divide its points", node);
    }
  }
}

/// The number of points and of dimensions, in an array with one point to a row.
std::pair<std::int64_t, std::int64_t> measure(const Value& points, std::int64_t fewest) {
  const auto shape = points.shape(2);
  if (shape[0] < fewest || shape[1] == 0) {
    invalid("it has {} points in {} dimensions", shape[0], shape[1]);
  }
  // They may be copied into C order, and a broadcast array is larger than its file.
  points.ledger().charge(static_cast<std::uint64_t>(points.size()) * sizeof(double));
  return {shape[0], shape[1]};
}

}  // namespace

void check_spatial_tree(const Value& tree) {
  const auto [points, dimensions] = measure(tree["data"], 0);
  tree["maxes"].expect_shape({dimensions});
  tree["mins"].expect_shape({dimensions});
  if (const auto box = tree.find_set("boxsize")) box->expect_shape({dimensions});
  tree["indices"].expect_shape({points});
  Integers(tree["indices"]).expect_within(0, points);
  check_nodes(tree["nodes"], points, dimensions);
}

void check_triangulation(const Value& triangulation) {
  const auto [points, dimensions] = measure(triangulation["points"], 1);
  const std::int64_t simplices = triangulation["simplices"].shape(2)[0];
  triangulation["simplices"].expect_shape({simplices, dimensions + 1});
  triangulation["neighbors"].expect_shape({simplices, dimensions + 1});
  triangulation["equations"].expect_shape({simplices, dimensions + 2});
  Integers(triangulation["simplices"]).expect_within(0, points);
  Integers(triangulation["neighbors"]).expect_within(-1, simplices);
  // scipy finds its way around these arrays with 32-bit offsets.
  if (dimensions > kMaxSimplexDimensions || points * dimensions > INT32_MAX ||
      simplices * (dimensions + 2) * dimensions > INT32_MAX) {
    unchecked("{} simplices in {} dimensions are more than scipy can index", simplices, dimensions);
  }
}

void check_simplex_interpolator(const Value& interpolator) {
  const auto [points, dimensions] = measure(interpolator["tri"]["points"], 1);
  // The width of a query is compared with these, and then taken to be the triangulation's.
  interpolator["points"].expect_shape({points, dimensions});
  if (const auto scale = interpolator.find_set("scale")) {
    scale->expect_shape({dimensions});
    interpolator["offset"].expect_shape({dimensions});
  }
  const bool is_cubic = interpolator.class_name() == "CloughTocher2DInterpolator";
  if (is_cubic && dimensions != 2) invalid("its points have {} dimensions", dimensions);
  const auto values = interpolator.find_set("values");
  if (!values) return;
  const std::int64_t outputs = values->shape(2)[1];
  values->expect_shape({points, outputs});
  if (is_cubic) interpolator["grad"].expect_shape({points, outputs, 2});
}

void check_radial_basis(const Value& interpolator) {
  const auto [points, dimensions] = measure(interpolator["y"], 1);
  const std::int64_t outputs = interpolator["d"].shape(2)[1];
  const std::int64_t monomials = interpolator["powers"].shape(2)[0];
  interpolator["d"].expect_shape({points, outputs});
  interpolator["smoothing"].expect_shape({points});
  interpolator["powers"].expect_shape({monomials, dimensions});
  if (const auto neighbors = interpolator.find_set("neighbors")) {
    if (neighbors->integer() < 1 || neighbors->integer() > points) {
      invalid("it uses {} neighbours among {} points", neighbors->integer(), points);
    }
    interpolator["_tree"]["data"].expect_shape({points, dimensions});
    return;
  }
  interpolator["_shift"].expect_shape({dimensions});
  interpolator["_scale"].expect_shape({dimensions});
  interpolator["_coeffs"].expect_shape({points + monomials, outputs});
}

}  // namespace firkin
