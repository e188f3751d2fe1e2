#pragma once
#include "codec/forest/channel.h"

namespace firkin::forest {

/// TreeLinks uses the contexts below this.
inline constexpr Context kFirstModelContext = 2;

struct Split {
  std::uint32_t node;
  std::uint32_t left;
  std::uint32_t right;
};

/// Codes which nodes of a tree are leaves and which are whose children, and then lists them from
/// the last node to the first, which puts children before their parents.
///
/// Fields are coded in loops over these lists. A walk down and up the tree would do the same work,
/// but the CPU cannot foresee its turns.
class TreeLinks {
 public:
  /// When writing, `tree.is_leaf(node)` and `tree.left_child(node)` give what is to be coded.
  template <class Channel, class Tree>
  void code(Channel& channel, const Tree& tree, std::uint64_t count) {
    if (count % 2 == 0 || count > INT32_MAX) throw_not_a_tree();
    const auto nodes = static_cast<std::uint32_t>(count);
    flags_.assign(nodes + 2, 0);
    bool paired = false;
    std::uint32_t leaves = 0;
    for (std::uint32_t first = 0; first < nodes; first += 32) {
      const std::uint32_t length = std::min(nodes - first, 32U);
      std::uint64_t flags = 0;
      for (std::uint32_t i = 0; Channel::kWriting && i < length; ++i) {
        const bool leaf = tree.is_leaf(first + i);
        flags |= std::uint64_t{leaf} << i;
        paired |= !leaf & (tree.left_child(first + i) != first + i + 1);
      }
      flags = channel.bits(length, flags);
      leaves += static_cast<std::uint32_t>(std::popcount(flags));
      for (std::uint32_t i = 0; i < length; ++i) flags_[first + i + 1] = (flags >> i) & 1;
    }
    if (leaves != nodes / 2 + 1) throw_not_a_tree();

    const bool depth_first = list_nodes(nodes);
    if (channel.token(kOrderContext, paired ? 1 : 0) != 0) {
      link_pairs(channel, tree);
    } else if (!depth_first) {
      throw_not_a_tree();
    }
  }

  std::span<const std::uint32_t> leaves() const { return leaves_; }
  std::span<const Split> splits() const { return splits_; }

  /// From 0 to 3: whether the nodes before and after this one are leaves.
  Context neighbours(std::uint32_t node) const { return flags_[node] + 2U * flags_[node + 2]; }
  bool is_leaf(std::uint32_t node) const { return flags_[node + 1] != 0; }
  /// From 0 to 2.
  Context leaves_under(const Split& split) const {
    return Context{is_leaf(split.left)} + Context{is_leaf(split.right)};
  }

 private:
  enum : Context { kOrderContext = 0, kPairContext = 1 };

  /// Links the splits as if the nodes were in depth-first order, and returns whether they can be.
  /// Every step writes to both lists and keeps one, so as not to branch.
  bool list_nodes(std::uint32_t nodes) {
    leaves_.resize(nodes / 2 + 2);
    splits_.resize(nodes / 2 + 1);
    subtrees_.resize(nodes + 2);
    std::uint32_t* const stack = subtrees_.data() + nodes / 2 + 1;
    std::size_t leaves = 0;
    std::size_t splits = 0;
    std::ptrdiff_t top = -1;
    std::ptrdiff_t lowest = 0;
    for (std::uint32_t node = nodes; node-- != 0;) {
      const std::size_t leaf = flags_[node + 1];
      top += 2 * static_cast<std::ptrdiff_t>(leaf) - 1;
      lowest = std::min(lowest, top);
      leaves_[leaves] = node;
      splits_[splits] = {node, node + 1, std::exchange(stack[top], node)};
      leaves += leaf;
      splits += 1 - leaf;
    }
    leaves_.pop_back();
    splits_.pop_back();
    return lowest == 0;
  }

  /// Best-first growth numbers two children together: pair `p` is the nodes `2p + 1` and `2p + 2`.
  template <class Channel, class Tree>
  void link_pairs(Channel& channel, const Tree& tree) {
    std::vector<bool> taken(splits_.size());
    for (Split& split : splits_) {
      const std::uint64_t first = (split.node + 1) / 2;
      const std::uint64_t later =
          channel.number(kPairContext, tree.left_child(split.node) / 2 - first);
      if (later >= taken.size() - first || taken[first + later]) throw_not_a_tree();
      taken[first + later] = true;
      split.left = static_cast<std::uint32_t>(2 * (first + later) + 1);
      split.right = split.left + 1;
    }
  }

  [[noreturn]] static void throw_not_a_tree() { fail("the nodes of a tree do not link up"); }

  std::vector<std::uint8_t> flags_;  ///< With a zero before the first node and after the last.
  std::vector<std::uint32_t> leaves_;
  std::vector<Split> splits_;
  std::vector<std::uint32_t> subtrees_;
};

}  // namespace firkin::forest
