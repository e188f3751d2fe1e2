#include "models/boosters/xgboost_tree.h"

#include <algorithm>
#include <vector>

#include "models/boosters/common.h"

namespace firkin {
namespace {

// Categories pass through float32, which counts exactly only this far.
constexpr std::int32_t kCategoryLimit = 1 << 24;

template <class T>
BigEndianSpan<T> array_of(const UbjsonValue& tree, std::string_view key, std::size_t size) {
  const auto values = tree.at(key).numbers<T>();
  if (values.size() != size) invalid("{} has {} values, not {}", key, values.size(), size);
  return values;
}

void read_weights(XgboostTree& tree, const UbjsonValue& source, const XgboostShape& shape) {
  const std::size_t nodes = tree.size();
  const bool has_table = tree.leaf_size > 1 && shape.has_leaf_tables;
  if (!has_table && source.find("leaf_weights") != nullptr) {
    invalid("there are leaf_weights, which this kind of tree does not have");
  }
  std::size_t row = tree.leaf_size;
  if (has_table) {
    tree.leaf_weights = array_of<float>(source, "leaf_weights", (nodes + 1) / 2 * row);
    // Splits may have been chosen from fewer gradients than there are outputs.
    row = std::clamp<std::size_t>(source.at("base_weights").size() / nodes, 1, row);
  }
  tree.base_weights = array_of<float>(source, "base_weights", nodes * row);
  if (has_table || tree.leaf_size == 1) {
    tree.loss_changes = array_of<float>(source, "loss_changes", nodes);
    tree.sum_hessian = array_of<float>(source, "sum_hessian", nodes);
  }
}

void check_leaf(const XgboostTree& tree, std::int32_t node) {
  const std::int32_t right = tree.right_children[node];
  if (tree.leaf_weights.empty()) {
    if (right != XgboostTree::kNoChild) invalid("leaf {} has a right child, {}", node, right);
    return;
  }
  const std::size_t rows = tree.leaf_weights.size() / tree.leaf_size;
  if (right < 0 || static_cast<std::size_t>(right) >= rows) {
    invalid("leaf {} uses row {} of leaf_weights, which has {} rows", node, right, rows);
  }
}

void check_split(const XgboostTree& tree, std::int32_t node) {
  const std::int32_t left = tree.left_children[node];
  const std::int32_t right = tree.right_children[node];
  for (const std::int32_t child : {left, right}) {
    if (child <= 0 || static_cast<std::size_t>(child) >= tree.size()) {
      invalid("node {} has child {}, but the tree has {} nodes", node, child, tree.size());
    }
    if (child == node || tree.parents[child] != node || tree.is_deleted(child)) {
      invalid("node {} has child {}, which does not belong to it", node, child);
    }
  }
  if (left == right) invalid("node {} has node {} as both of its children", node, left);
  // XGBoost's predictor goes right by adding one to the left child.
  if (left < node || right != left + 1) {
    unchecked("the children of node {} are not side by side after it", node);
  }
}

/// Checks that the nodes form one tree, and returns its depth.
int check_nodes(const XgboostTree& tree, std::int32_t features, std::int32_t declared_deleted) {
  const auto nodes = static_cast<std::int32_t>(tree.size());
  // A scalar tree stores its root's parent, -1, without the sign bit.
  if (tree.parents[0] != -1 && (tree.leaf_size > 1 || tree.parents[0] != 0x7fffffff)) {
    invalid("the root has a parent, {}", tree.parents[0]);
  }
  // Splits gather at the front and leaves at the back, since no processor could predict which a
  // node is. Until they meet, the slot that is written in vain is one that is still free.
  std::vector<std::int32_t> sorted(nodes);
  std::int32_t splits = 0;
  std::int32_t deleted = 0;
  for (std::int32_t node = 0; node < nodes; ++node) {
    if (tree.default_left[node] > 1) invalid("node {} has no default direction", node);
    if (const std::int32_t feature = tree.split_indices[node]; feature < 0 || feature >= features) {
      if (node == 0 || tree.leaf_size > 1 || !tree.is_leaf(node) || !tree.is_deleted(node)) {
        invalid("node {} uses feature {}, but the model has {} features", node, feature, features);
      }
      ++deleted;
    }
    sorted[splits] = sorted[nodes - 1 - (node - splits)] = node;
    splits += tree.is_leaf(node) ? 0 : 1;
  }
  std::vector<std::int16_t> depths(nodes);
  for (const std::int32_t node : std::span(sorted).first(splits)) {
    check_split(tree, node);
    check_booster_depth(depths[node] + 1);
    depths[tree.left_children[node]] = depths[tree.right_children[node]] = depths[node] + 1;
  }
  for (std::int32_t place = nodes - 1; place >= splits; --place) check_leaf(tree, sorted[place]);
  for (std::int32_t node = 1; node < nodes; ++node) {
    if (tree.parents[node] < 0 || tree.parents[node] >= nodes) {
      invalid("node {} has parent {}, but the tree has {} nodes", node, tree.parents[node], nodes);
    }
  }
  if (deleted != declared_deleted) {
    invalid("{} nodes are deleted, but num_deleted is {}", deleted, declared_deleted);
  }
  // Children are distinct, since each names its parent. So this count leaves no node out.
  if (nodes - deleted != 2 * splits + 1) invalid("some nodes cannot be reached from the root");
  return *std::max_element(depths.begin(), depths.end());
}

/// Checks that each categorical node has a set of its own, and returns the size of their bitsets.
std::size_t check_categories(const XgboostTree& tree) {
  std::size_t sets = 0;
  std::size_t used = 0;
  std::size_t bitset_bytes = 0;
  for (std::size_t node = 0; node < tree.size(); ++node) {
    if (tree.split_type[node] == 0) continue;
    if (tree.split_type[node] != 1) invalid("node {} has an unknown type of split", node);
    if (sets == tree.categories_nodes.size() ||
        static_cast<std::size_t>(tree.categories_nodes[sets]) != node) {
      invalid("node {} is categorical, but has no categories", node);
    }
    const auto count = static_cast<std::size_t>(tree.categories_sizes[sets]);
    if (static_cast<std::size_t>(tree.categories_segments[sets]) != used || count == 0 ||
        count > tree.categories.size() - used) {
      invalid("node {} takes {} categories from position {} of {}", node,
              tree.categories_sizes[sets], tree.categories_segments[sets], tree.categories.size());
    }
    std::int32_t largest = 0;
    for (const std::size_t end = used + count; used < end; ++used) {
      const std::int32_t category = tree.categories[used];
      if (category < 0 || category >= kCategoryLimit) {
        invalid("node {} tests category {}, which is out of range", node, category);
      }
      largest = std::max(largest, category);
    }
    bitset_bytes += largest / 8 + 4;
    ++sets;
  }
  if (sets != tree.categories_nodes.size() || used != tree.categories.size()) {
    invalid("some categories belong to no categorical node");
  }
  return bitset_bytes;
}

}  // namespace

XgboostTree::XgboostTree(const UbjsonValue& tree, const XgboostShape& shape) {
  tree.only({"base_weights", "categories", "categories_nodes", "categories_segments",
             "categories_sizes", "default_left", "id", "leaf_weights", "left_children",
             "loss_changes", "parents", "right_children", "split_conditions", "split_indices",
             "split_type", "sum_hessian", "tree_param"});
  const UbjsonValue& sizes =
      tree.at("tree_param").only({"num_deleted", "num_feature", "num_nodes", "size_leaf_vector"});
  const std::size_t nodes = sizes.at("num_nodes").count();
  if (nodes == 0) invalid("there are no nodes");
  if (const std::int32_t features = sizes.at("num_feature").count(); features != shape.features) {
    invalid("there are {} features, but the model has {}", features, shape.features);
  }
  // XGBoost 1 wrote 0 for a scalar leaf.
  leaf_size = std::max(sizes.at("size_leaf_vector").count(), 1);
  if (leaf_size > 1 && leaf_size != shape.outputs) {
    invalid("a leaf has {} values, but the model has {} outputs", leaf_size, shape.outputs);
  }

  left_children = array_of<std::int32_t>(tree, "left_children", nodes);
  right_children = array_of<std::int32_t>(tree, "right_children", nodes);
  parents = array_of<std::int32_t>(tree, "parents", nodes);
  split_indices = array_of<std::int32_t>(tree, "split_indices", nodes);
  split_conditions = array_of<float>(tree, "split_conditions", nodes);
  default_left = array_of<std::uint8_t>(tree, "default_left", nodes);
  split_type = array_of<std::uint8_t>(tree, "split_type", nodes);
  read_weights(*this, tree, shape);
  depth = check_nodes(*this, shape.features, sizes.at("num_deleted").count());

  categories = tree.at("categories").numbers<std::int32_t>();
  categories_nodes = tree.at("categories_nodes").numbers<std::int32_t>();
  const std::size_t sets = categories_nodes.size();
  categories_segments = array_of<std::int64_t>(tree, "categories_segments", sets);
  categories_sizes = array_of<std::int64_t>(tree, "categories_sizes", sets);
  category_bytes = check_categories(*this);
}

}  // namespace firkin
