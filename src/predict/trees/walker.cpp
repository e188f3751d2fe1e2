#include <algorithm>
#include <array>

#include "predict/trees/engine.h"

// A step down a tree is two dependent loads and an addition of the comparison's carry, with no
// branch. Several independent walks keep the core busy while each waits for its loads.

namespace firkin::predict {
namespace {

/// The rows of a tile, whose keys lie side by side in each column. Their walks fit in registers.
constexpr std::size_t kLanes = 8;

/// `column` is that of the draft times kLanes.
template <class KeyType, class Index>
struct Node {
  using Key = KeyType;
  Key key;
  Index column;
  Index child;
};
using NarrowNode = Node<std::uint32_t, std::uint16_t>;
using WideNode = Node<std::uint64_t, std::uint32_t>;

/// Set in the `column` of a wide node that tests a set of categories.
constexpr std::uint32_t kSetFlag = 1U << 31;

template <class Node, class Sum, bool HasSets>
class Walker final : public TreeEngine {
  using Key = typename Node::Key;
  using Tree = ForestDraft::Tree;

 public:
  explicit Walker(const ForestDraft& draft)
      : rules_(draft.rules),
        outputs_(draft.outputs),
        columns_(draft.columns),
        trees_(draft.trees),
        values_(draft.values.begin(), draft.values.end()),
        sets_(draft.sets) {
    nodes_.reserve(draft.nodes.size());
    for (const ForestDraft::Node& node : draft.nodes) {
      using Index = decltype(Node::column);
      const bool narrows = sizeof(Key) == 4 && node.column != 0;
      const std::uint32_t flag = HasSets && draft.is_set(node) ? kSetFlag : 0;
      nodes_.push_back({narrows ? narrowed(node.key) : static_cast<Key>(node.key),
                        static_cast<Index>(node.column * kLanes | flag),
                        static_cast<Index>(node.child)});
    }
  }

  void add(const TreeRows& rows, double* sums) const override {
    // A tree is fetched once for as many rows as have their keys in the second level of cache.
    constexpr std::size_t kKeyBytes = 192 << 10;
    const std::size_t tile_size = columns_.size() * kLanes;
    const std::size_t tiles =
        std::min((rows.count + kLanes - 1) / kLanes,
                 std::max<std::size_t>(kKeyBytes / sizeof(Key) / tile_size, 1));
    std::vector<Key> keys(tiles * tile_size);
    for (std::size_t first = 0; first < rows.count; first += tiles * kLanes) {
      const std::size_t count = std::min(tiles * kLanes, rows.count - first);
      for (std::size_t column = 1; column < columns_.size(); ++column) {
        Key* to = keys.data() + column * kLanes;
        const double* from = rows.values + first * rows.stride + columns_[column].feature;
        make_keys<Key>(
            rules_, columns_[column].reading, from, rows.stride, count,
            [=](std::size_t i, Key key) { to[i / kLanes * tile_size + i % kLanes] = key; });
      }
      const std::size_t whole = count / kLanes;
      double* out = sums + first * outputs_;
      for (std::size_t tree = 0; whole != 0 && tree < trees_.size(); ++tree)
        walk_tiles(trees_[tree], keys.data(), whole, out);
      for (std::size_t row = whole * kLanes; row < count; ++row)
        walk_row(&keys[whole * tile_size + row % kLanes], out + row * outputs_);
    }
  }

 private:
  std::uint32_t next(const Node& node, const Key* keys) const {
    if constexpr (HasSets) {
      if ((node.column & kSetFlag) != 0)
        return node.child + set_sends_right(sets_, node.key, keys[node.column ^ kSetFlag]);
    }
    return node.child + (node.key < keys[node.column]);
  }

  void add_leaf(const Node& leaf, std::size_t width, double* sums) const {
    const Sum* values = values_.data() + leaf.key;
    for (std::size_t i = 0; i < width; ++i) sums[i] = static_cast<Sum>(sums[i]) + values[i];
  }

  void walk_tiles(const Tree& tree, const Key* keys, std::size_t tiles, double* sums) const {
    const Node* nodes = nodes_.data() + tree.first;
    sums += tree.output;
    for (; tiles > 0; --tiles, keys += columns_.size() * kLanes) {
      std::array<std::uint32_t, kLanes> at{};
      for (std::uint32_t moving = 1; moving != 0;) {
        moving = 0;
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          at[lane] = next(nodes[at[lane]], keys + lane);
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          moving |= nodes[at[lane]].column;
          at[lane] = next(nodes[at[lane]], keys + lane);
        }
      }
#pragma GCC unroll 16
      for (std::size_t lane = 0; lane < kLanes; ++lane, sums += outputs_) {
        const Node& leaf = nodes[at[lane]];
        tree.width == 1   ? add_leaf(leaf, 1, sums)
        : tree.width == 2 ? add_leaf(leaf, 2, sums)
                          : add_leaf(leaf, tree.width, sums);
      }
    }
  }

  /// Here the nodes come from far caches, so many more walks are in flight.
  void walk_row(const Key* keys, double* sums) const {
    constexpr std::size_t kTrees = 32;
    for (std::size_t first = 0; first < trees_.size(); first += kTrees) {
      const auto trees = std::span(trees_).subspan(first, std::min(kTrees, trees_.size() - first));
      std::array<const Node*, kTrees> roots{}, at{};
      for (std::size_t i = 0; i < trees.size(); ++i) roots[i] = at[i] = &nodes_[trees[i].first];
      for (std::uint32_t moving = 1; moving != 0;) {
        moving = 0;
        for (std::size_t i = 0; i < trees.size(); ++i) {
          moving |= at[i]->column;
          at[i] = roots[i] + next(*at[i], keys);
        }
      }
      for (std::size_t i = 0; i < trees.size(); ++i)
        add_leaf(*at[i], trees[i].width, sums + trees[i].output);
    }
  }

  TreeRules rules_;
  std::size_t outputs_;
  std::vector<KeyColumn> columns_;
  std::vector<Tree> trees_;
  std::vector<Node> nodes_;
  std::vector<Sum> values_;
  std::vector<bool> sets_;
};

template <class Sum>
std::unique_ptr<const TreeEngine> walker_for(const ForestDraft& draft) {
  if (!draft.sets.empty()) return std::make_unique<Walker<WideNode, Sum, true>>(draft);
  const bool is_narrow =
      draft.rules.float32_inputs && draft.columns.size() * kLanes <= UINT16_MAX &&
      draft.values.size() <= UINT32_MAX &&
      std::ranges::all_of(draft.trees, [](const auto& tree) { return tree.size <= UINT16_MAX; });
  if (is_narrow) return std::make_unique<Walker<NarrowNode, Sum, false>>(draft);
  return std::make_unique<Walker<WideNode, Sum, false>>(draft);
}

}  // namespace

std::unique_ptr<const TreeEngine> make_walker(const ForestDraft& draft) {
  return draft.rules.float32_sums ? walker_for<float>(draft) : walker_for<double>(draft);
}

}  // namespace firkin::predict
