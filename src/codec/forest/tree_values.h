#pragma once
#include "codec/forest/tree_fields.h"

// Codes a `Tree`'s array of values, which has a row for each node. A value is a weighted sum
// divided by the node's weight, and a split's sums are those of its children added together.

namespace firkin::forest {

/// Undoes the division that made a value. A result that is whole but for rounding was whole.
inline double sum_behind(double value, double divisor) {
  const double sum = value * divisor;
  const double whole = nearest_whole(sum);
  return std::abs(sum - whole) < std::abs(sum) * 0x1p-51 ? whole : sum;
}

/// Codes a regression tree's values.
template <class Tree>
void code_means(Tree tree, const TreeLinks& links) {
  auto& channel = *tree.records.channel;
  for (const std::uint32_t node : links.leaves()) {
    const double weight = tree.weight(node);
    for (std::size_t i = 0; i < tree.width(); ++i) {
      const std::size_t at = tree.value_at(node, i);
      const double mean = channel.listed(kValues, channel.template get<double>(at));
      channel.put(at, mean);
      tree.sums(node)[i] = mean * weight;
    }
  }
  for (const Split& split : links.splits()) {
    const double weight = tree.weight(split.node);
    const Context context = kValueContext + links.leaves_under(split);
    for (std::size_t i = 0; i < tree.width(); ++i) {
      const double sum = tree.sums(split.left)[i] + tree.sums(split.right)[i];
      const Real mean =
          code_real(channel, context, kValues, sum / weight, tree.value_at(split.node, i));
      // The sum is kept if it was about right, so that a parent need not wait for this division.
      tree.sums(split.node)[i] = mean.listed ? mean.value * weight : sum;
    }
  }
}

/// Codes a classifier's values.
template <class Tree>
class ClassValues {
 public:
  explicit ClassValues(Tree tree)
      : tree_(tree),
        pure_(channel().only_zeros(kOthersContext, kSizeClasses)),
        exact_(channel().only_zeros(kMissedContext, 4)) {}

  void code(const TreeLinks& links) const {
    std::vector<std::size_t> main_classes(tree_.outputs());
    for (const std::uint32_t node : links.leaves()) {
      for (std::size_t output = 0; output < tree_.outputs(); ++output) {
        code_classes(node, output * tree_.classes(), links.neighbours(node), main_classes[output]);
      }
      code_row(node, 3);
    }
    for (const Split& split : links.splits()) {
      for (std::size_t i = 0; i < tree_.width(); ++i) {
        tree_.sums(split.node)[i] = tree_.sums(split.left)[i] + tree_.sums(split.right)[i];
      }
      code_row(split.node, links.leaves_under(split));
    }
  }

 private:
  static constexpr bool kWriting = Tree::Channel::kWriting;

  struct Mix {
    std::size_t main;
    std::uint64_t others;  ///< The total weight of the other classes, if each has a whole one.
  };

  auto& channel() const { return *tree_.records.channel; }
  double written(std::size_t node, std::size_t i) const {
    return channel().template get<double>(tree_.value_at(node, i));
  }
  double divisor(std::size_t node) const { return tree_.fractions ? tree_.weight(node) : 1.0; }
  std::uint64_t written_count(std::size_t node, std::size_t i) const {
    return kWriting ? whole_number(sum_behind(written(node, i), divisor(node))) : 0;
  }

  /// Codes one output of a classifier's leaf as its main class and the counts of any others.
  void code_classes(std::size_t node, std::size_t first, Context neighbours,
                    std::size_t& main) const {
    const std::size_t classes = tree_.classes();
    const auto wrap = [classes](std::size_t i) { return std::min(i, i - classes); };
    const Mix mix = kWriting ? find_mix(node, first) : Mix{};
    // The class is a step from the last leaf's, because two leaves of one split seldom agree.
    const std::uint64_t step =
        channel().number(kClassContext + neighbours, wrap(mix.main + classes - main));
    if (step >= classes) fail("a leaf has a class that its tree has not");
    main = wrap(main + step);

    std::uint64_t others =
        pure_ ? 0 : channel().number(kOthersContext + size_class(tree_.samples(node)), mix.others);
    const std::span<double> sums = tree_.sums(node).subspan(first, classes);
    std::ranges::fill(sums, 0.0);
    sums[main] = tree_.weight(node) - to_real(others);
    for (std::size_t ahead = 1; others != 0 && ahead < classes; ++ahead) {
      const std::size_t i = wrap(main + ahead);
      const std::uint64_t count = ahead + 1 == classes
                                      ? others
                                      : channel().number(kCountContext + size_class(others),
                                                         written_count(node, first + i));
      sums[i] = to_real(count);
      others -= count;
    }
  }

  Mix find_mix(std::size_t node, std::size_t first) const {
    std::size_t present = 0;
    std::size_t last = 0;
    for (std::size_t i = 0; i < tree_.classes(); ++i) {
      const std::size_t is_present = bits_of(written(node, first + i)) != 0 ? 1 : 0;
      present += is_present;
      last = std::max(last, i * is_present);
    }
    if (present <= 1) return {last, 0};
    std::size_t main = 0;
    std::uint64_t most = 0;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < tree_.classes(); ++i) {
      const std::uint64_t count = written_count(node, first + i);
      if (count > most) main = i;
      most = std::max(most, count);
      total += count;
    }
    // Without whole counts, naming the last class lets it follow from the others in `correct_row`.
    const bool whole = total != 0 && total == whole_number(tree_.weight(node));
    return whole ? Mix{main, total - most} : Mix{last, 0};
  }

  /// `kind` is 3 for a leaf, or else the number of children that are leaves.
  void code_row(std::size_t node, Context kind) const {
    const double by = divisor(node);
    const std::span<double> sums = tree_.sums(node);

    bool missed = false;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double value = without_nan(sums[i] / by);
      channel().put(tree_.value_at(node, i), value);
      missed |= bits_of(value) != bits_of(written(node, i));
    }
    if (exact_) return;
    if (channel().token(kMissedContext + kind, missed ? 1 : 0) != 0) correct_row(*this, node, kind);
  }

  [[gnu::noinline]] static void correct_row(ClassValues self, std::size_t node, Context kind) {
    const Tree& tree = self.tree_;
    const double by = self.divisor(node);
    const std::span<double> sums = tree.sums(node);
    for (std::size_t first = 0; first < sums.size(); first += tree.classes()) {
      std::size_t last = first + tree.classes() - 1;
      while (last > first && sums[last] == 0) --last;
      double rest = tree.weight(node) / by;
      bool any_listed = false;
      for (std::size_t i = first; i < first + tree.classes(); ++i) {
        const Context context = kValueContext + kind;
        const Real real = i == last && any_listed ? self.correct(node, i, rest, context + 8)
                                                  : self.correct(node, i, sums[i] / by,
                                                                 context + (sums[i] == 0 ? 4 : 0));
        any_listed |= real.listed;
        rest -= real.value;
      }
    }
  }

  Real correct(std::size_t node, std::size_t i, double prediction, Context context) const {
    const Real real = code_real(channel(), context, kValues, prediction, tree_.value_at(node, i));
    tree_.sums(node)[i] = sum_behind(real.value, divisor(node));
    return real;
  }

  Tree tree_;
  // Whether the chunk is known to have no mixed leaves, and no rows to correct.
  bool pure_;
  bool exact_;
};

}  // namespace firkin::forest
