#include <algorithm>

#include "predict/trees/split_tests.h"

// Every split of a tree is passed by every row, which pays because the rows are single bits.

namespace firkin::predict {
namespace {

template <class Sum>
class Sieve final : public TreeEngine {
  /// `first` and `size` are of its cuts.
  struct Tree : ForestDraft::Tree {
    std::size_t first_leaf;
  };

 public:
  explicit Sieve(const ForestDraft& draft)
      : tests_(draft), outputs_(draft.outputs), values_(draft.values.begin(), draft.values.end()) {
    for (const ForestDraft::Tree& tree : draft.trees) {
      trees_.push_back({{cuts_.size(), tree.size / 2, tree.output, tree.width}, leaves_.size()});
      add_cuts(&draft.nodes[tree.first], 0, {0, Cut::kAllRows, Cut::kNoRows, Cut::kFirstSlot, 0});
    }
    is_direct_ = std::ranges::all_of(trees_, [](const Tree& tree) { return tree.width == 1; });
    if (!is_direct_) return;
    values_.clear();
    for (const std::uint32_t start : std::exchange(leaves_, {}))
      values_.push_back(static_cast<Sum>(draft.values[start]));
  }

  void add(const TreeRows& rows, double* sums) const override {
    SplitTests::Outcomes outcomes;
    std::vector<Sum> totals;
    for (std::size_t first = 0; first < rows.count; first += kSieveRows) {
      const TreeRows some{rows.values + first * rows.stride,
                          std::min(kSieveRows, rows.count - first), rows.stride};
      tests_.make(some, outcomes);
      totals.assign(sums + first * outputs_, sums + (first + some.count) * outputs_);
      for (std::size_t tree = 0; tree < trees_.size();) tree += add_from(tree, outcomes, totals);
      std::ranges::copy(totals, sums + first * outputs_);
    }
  }

 private:
  static constexpr std::size_t kAtOnce = 5;

  /// `cut` has the node's slots. Its `to` is free while the node's children are done.
  void add_cuts(const ForestDraft::Node* nodes, std::size_t at, Cut cut) {
    const ForestDraft::Node& node = nodes[at];
    if (node.column == 0) return leaves_.push_back(static_cast<std::uint32_t>(node.key));
    const std::size_t own = cuts_.size();
    const auto below = static_cast<std::uint8_t>(cut.to + 1);
    cut.test = tests_.number_of(node);
    cuts_.push_back(cut);
    add_cuts(nodes, node.child, {0, cut.from, cut.to, below, 0});
    const std::size_t leaf = leaves_.size() - trees_.back().first_leaf;
    const int bit = std::countr_zero(leaf);
    cuts_[own].flips =
        static_cast<std::uint8_t>(bit * Cut::kCopies + (leaf >> (bit + 1)) % Cut::kCopies);
    add_cuts(nodes, node.child + 1, {0, cut.to, cut.beyond, below, 0});
  }

  /// Adds one tree or several, and says how many.
  std::size_t add_from(std::size_t first, const SplitTests::Outcomes& outcomes,
                       std::span<Sum> totals) const {
    const Tree* trees = &trees_[first];
    const bool has_several = first + kAtOnce <= trees_.size() &&
                             std::all_of(trees, trees + kAtOnce,
                                         [&](const Tree& tree) { return tree.width == outputs_; });
    if (has_several && is_direct_) return add_trees<kAtOnce, 1, true>(trees, outcomes, totals);
    if (has_several && outputs_ == 2) return add_trees<kAtOnce, 2, false>(trees, outcomes, totals);
    return is_direct_ ? add_trees<1, 1, true>(trees, outcomes, totals)
                      : add_trees<1, 0, false>(trees, outcomes, totals);
  }

  /// A row's sums stay in registers for `Count` trees. A `Width` of 0 is the tree's own.
  template <std::size_t Count, std::size_t Width, bool IsDirect>
  std::size_t add_trees(const Tree* trees, const SplitTests::Outcomes& outcomes,
                        std::span<Sum> totals) const {
    std::array<LeafNumbers, Count> reached;
    std::array<std::size_t, Count> firsts{};
    for (std::size_t i = 0; i < Count; ++i) {
      sift(std::span(cuts_).subspan(trees[i].first, trees[i].size), outcomes.set_of_test.data(),
           outcomes.sent_right.data(), reached[i]);
      firsts[i] = trees[i].first_leaf;
    }
    const std::size_t width = Width != 0 ? Width : trees->width, rows = totals.size() / outputs_,
                      stride = outputs_;
    const Sum* values = values_.data();
    const std::uint32_t* leaves = leaves_.data();
    for (std::size_t row = 0; row < rows; ++row) {
      Sum* __restrict total = &totals[row * stride + trees->output];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) {
        const std::size_t leaf = firsts[i] + reached[i][row];
        const Sum* __restrict own = values + (IsDirect ? leaf : leaves[leaf]);
        for (std::size_t output = 0; output < width; ++output) total[output] += own[output];
      }
    }
    return Count;
  }

  SplitTests tests_;
  std::size_t outputs_;
  std::vector<Tree> trees_;
  std::vector<Cut> cuts_;
  /// Where each leaf's values start. If each has just one, `values_` is in their order instead.
  std::vector<std::uint32_t> leaves_;
  std::vector<Sum> values_;
  bool is_direct_ = false;
};

}  // namespace

std::unique_ptr<const TreeEngine> make_sieve(const ForestDraft& draft) {
  if (draft.rules.float32_sums) return std::make_unique<Sieve<float>>(draft);
  return std::make_unique<Sieve<double>>(draft);
}

std::optional<std::size_t> rows_to_sift(const ForestDraft& draft) {
  // In cycles, roughly.
  constexpr double kCut = 5, kCategory = 4, kDecoding = 150, kRanking = 25, kStep = 4;
  if (draft.nodes.size() > UINT32_MAX || draft.values.size() > UINT32_MAX) return std::nullopt;
  double saved_per_row = -kRanking * double(draft.columns.size());
  for (const ForestDraft::Tree& tree : draft.trees) {
    if (tree.size / 2 >= 1U << Cut::kBits || tree.depth + Cut::kFirstSlot > Cut::kSlots)
      return std::nullopt;
    saved_per_row += kStep * (double(tree.depth) + std::log2(tree.size)) / 2;
  }
  const double per_block = kCut * double(draft.nodes.size()) / 2 +
                           kCategory * double(draft.sets.size()) +
                           kDecoding * double(draft.trees.size());
  if (!(per_block < saved_per_row * kSieveRows)) return std::nullopt;
  return std::max<std::size_t>(static_cast<std::size_t>(per_block / saved_per_row), 2);
}

}  // namespace firkin::predict
