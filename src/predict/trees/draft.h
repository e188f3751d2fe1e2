#pragma once
#include <algorithm>
#include <map>

#include "models/value.h"
#include "predict/trees/keys.h"

namespace firkin::predict {

/// The trees of any library in one form. A split sends a row right if its key is above the node's.
struct ForestDraft {
  /// A right child follows its left one. A leaf is its own child, and reads column 0, whose keys
  /// are all 0; so a row that has arrived stays there.
  struct Node {
    /// For a leaf, where its values start. For a set, its first bit and its length, 32 bits each.
    std::uint64_t key;
    std::uint32_t column;
    std::uint32_t child;  ///< Within the tree.
  };

  struct Tree {
    std::size_t first;  ///< Of its nodes.
    std::size_t size;
    std::size_t output;  ///< Its leaves add to `width` outputs from here.
    std::size_t width;
    std::size_t depth = 0;
  };

  std::size_t features = 0;
  std::size_t outputs = 0;
  TreeRules rules = {};
  std::vector<KeyColumn> columns{{}};
  std::vector<Tree> trees = {};
  std::vector<Node> nodes = {};
  std::vector<double> values = {};
  /// For each set, by key, whether a row goes right.
  std::vector<bool> sets = {};

  bool is_set(const Node& node) const { return is_category(columns[node.column].reading); }
};

inline bool set_sends_right(const std::vector<bool>& sets, std::uint64_t set, std::uint64_t key) {
  return sets[(set >> 32) + (key < (set & UINT32_MAX) ? key : kStrayCategory)];
}

class ForestBuilder {
 public:
  /// One node, with its children as the library numbers them.
  struct Visited {
    std::uint64_t key;
    std::uint32_t column;
    std::int64_t left = 0, right = 0;
  };

  /// Where a categorical split sends what is not among its categories.
  struct Others {
    bool missing_right;
    bool rest_right;
  };

  ForestBuilder(std::size_t features, std::size_t outputs, TreeRules rules, Ledger& ledger);

  void reserve(std::size_t nodes);

  /// `visit(node)` describes a node through the functions below. The nodes that `root` leads to
  /// must form a tree, as the views have checked, and each leaf must have `width` values.
  template <class Visit>
  void add_tree(std::size_t output, std::size_t width, std::int64_t root, Visit visit) {
    const std::size_t first = draft_.nodes.size();
    std::size_t depth = 0;
    draft_.nodes.emplace_back();
    // Depth first, which is the order that scikit-learn's large nodes lie in memory.
    for (pending_.assign(1, {root, 0, 0}); !pending_.empty();) {
      const Pending next = pending_.back();
      pending_.pop_back();
      const Visited found = visit(next.node);
      const auto child = static_cast<std::uint32_t>(draft_.nodes.size() - first);
      draft_.nodes[first + next.place] = {found.key, found.column,
                                          found.column == 0 ? next.place : child};
      depth = std::max<std::size_t>(depth, next.depth);
      if (found.column == 0) continue;
      draft_.nodes.emplace_back();
      draft_.nodes.emplace_back();
      pending_.push_back({found.right, child + 1, next.depth + 1});
      pending_.push_back({found.left, child, next.depth + 1});
    }
    end_tree({first, draft_.nodes.size() - first, output, width, depth});
  }

  Visited leaf(std::span<const double> values);
  Visited leaf(double value) { return leaf({&value, 1}); }
  /// Sends a row left if its value is at most `threshold`.
  Visited split(std::size_t feature, Reading reading, double threshold, std::int64_t left,
                std::int64_t right) {
    return {threshold_key(threshold), column_for(feature, reading), left, right};
  }
  /// `sides` has the categories that are known to go right, as true, or left.
  Visited set_split(std::size_t feature, Reading reading, const std::map<std::int32_t, bool>& sides,
                    Others others, std::int64_t left, std::int64_t right);

  ForestDraft finish() { return std::move(draft_); }

 private:
  struct Pending {
    std::int64_t node;
    std::uint32_t place, depth;
  };

  std::uint32_t column_for(std::size_t feature, Reading reading);
  void end_tree(const ForestDraft::Tree& tree);

  ForestDraft draft_;
  Ledger& ledger_;
  std::vector<Pending> pending_;
  std::vector<std::uint32_t> columns_;
  /// Most leaves of a classifier's forest are sure of one class, and share their values.
  std::vector<std::optional<std::uint64_t>> pure_leaves_;
};

}  // namespace firkin::predict
