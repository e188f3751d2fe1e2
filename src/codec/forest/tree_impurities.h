#pragma once
#include "codec/forest/tree_fields.h"

// Codes the impurities of a `Tree`, which follow from its sums. The order of the operations is
// scikit-learn's own, so that the roundings agree too, and is part of the file format.

namespace firkin::forest {

/// `sums` holds the weight of each class, for one output after another.
inline double total_gini(std::span<const double> sums, std::size_t classes, double weight) {
  double total = 0;
  for (std::size_t first = 0; first < sums.size(); first += classes) {
    double squares = 0;
    for (const double sum : sums.subspan(first, classes)) squares += sum * sum;
    total += 1.0 - squares / (weight * weight);
  }
  return total;
}

/// The logarithm to base 2 of a positive normal number, within a few units in the last place.
/// The C library's would not give the same bits everywhere.
inline double portable_log2(double x) {
  constexpr std::int64_t kRootOfHalf = 0x3fe6a09e667f3bcd;
  constexpr double kLn2 = 0x1.62e42fefa39efp-1;
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - kRootOfHalf) >> 52;
  const auto mantissa = std::bit_cast<double>(bits - (exponent << 52));
  // ln(mantissa) = 2 atanh(z) = 2 (z + z^3/3 + z^5/5 + ...)
  const double z = (mantissa - 1.0) / (mantissa + 1.0);
  const double square = z * z;
  double series = 0;
#pragma GCC unroll 9
  for (int odd = 19; odd >= 3; odd -= 2) series = (series + 1.0 / odd) * square;
  return static_cast<double>(exponent) + 2.0 * (z + z * series) / kLn2;
}

inline double total_entropy(std::span<const double> sums, double weight) {
  double total = 0;
  for (const double sum : sums) {
    const double share = sum / weight;
    if (share > 0 && share < 1) total -= share * portable_log2(share);
  }
  return total;
}

/// The distance from `x` to the next double away from zero, unless `x` is tiny or not finite.
inline double last_place(double x) {
  constexpr std::uint64_t kExponent = std::uint64_t{0x7ff} << 52;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & kExponent) * 0x1p-52;
}

template <class Tree>
class TreeImpurities {
 public:
  /// `squares` has room for a number for each node.
  TreeImpurities(Tree tree, std::span<double> squares) : tree_(tree), squares_(squares) {}

  void code(const TreeLinks& links) const {
    if (tree_.criterion == Criterion::Variance) {
      for (const std::uint32_t node : links.leaves()) squares_[node] = leaf_squares(node);
      code_nodes<Criterion::Variance>(links);
    } else if (tree_.criterion == Criterion::Entropy) {
      code_nodes<Criterion::Entropy>(links);
    } else if (!channel().only_zeros(kNoiseContext, kImpurityContext - kNoiseContext)) {
      code_nodes<Criterion::Gini>(links);
    } else {
      // Whole counts predict Gini exactly. This is what code_nodes then comes to.
      for (std::size_t node = 0; node < squares_.size(); ++node) {
        const double total = total_gini(tree_.sums(node), tree_.classes(), tree_.weight(node));
        tree_.records.put(node, kImpurity, without_nan(total / to_real(tree_.outputs())));
      }
    }
  }

 private:
  auto& channel() const { return *tree_.records.channel; }
  double mean(std::size_t node, std::size_t i) const {
    return channel().template known<double>(tree_.value_at(node, i));
  }
  /// From 0 to 3.
  Context coarse_size(std::size_t node) const {
    static constexpr std::array<std::uint8_t, 10> kSizes{0, 0, 1, 2, 2, 2, 2, 2, 2, 3};
    return kSizes[std::min<std::uint64_t>(tree_.samples(node), 9)];
  }

  /// The weighted sum of the squares of a leaf's targets, supposing that they are equal.
  double leaf_squares(std::size_t node) const {
    double squares = 0;
    for (std::size_t i = 0; i < tree_.width(); ++i) squares += tree_.sums(node)[i] * mean(node, i);
    return squares;
  }

  template <Criterion kCriterion>
  void code_nodes(const TreeLinks& links) const {
    constexpr bool kVariance = kCriterion == Criterion::Variance;
    for (const Split& split : links.splits()) {
      code_node<kCriterion>(links, split.left, 0, 0.0);
      const double left = kVariance ? squares_[split.left] : 0.0;
      code_node<kCriterion>(links, split.right, 1 + coarse_size(split.left), left);
      if (kVariance) squares_[split.node] = left + squares_[split.right];
    }
    code_node<kCriterion>(links, 0, 0, 0.0);
  }

  /// `beside` and `squares_beside` describe the sibling of a right child, and are otherwise zero.
  template <Criterion kCriterion>
  void code_node(const TreeLinks& links, std::uint32_t node, Context beside,
                 double squares_beside) const {
    const double weight = tree_.weight(node);
    const double outputs = to_real(tree_.outputs());
    const Context size = coarse_size(node);
    double total = 0;
    double grain = 0x1p-53;
    if constexpr (kCriterion == Criterion::Variance) {
      // scikit-learn finds a right child's sum by subtraction, and so loses its last bits.
      total = ((squares_beside + squares_[node]) - squares_beside) / weight;
      grain = last_place(total);
      for (std::size_t i = 0; i < tree_.width(); ++i) total -= mean(node, i) * mean(node, i);
    } else if constexpr (kCriterion == Criterion::Gini) {
      total = total_gini(tree_.sums(node), tree_.classes(), weight);
    } else {
      total = total_entropy(tree_.sums(node), weight);
    }

    // Variance and Gini are differences of larger numbers, so their rounding noise is a few of the
    // last places of those numbers, however small the result is.
    const std::size_t at = tree_.records.at(node, kImpurity);
    if constexpr (kCriterion != Criterion::Entropy) {
      const auto with_noise = [&](std::int64_t grains) {
        return without_nan((total + static_cast<double>(grains) * grain) / outputs);
      };
      std::uint64_t code = kEscape;
      if constexpr (Tree::Channel::kWriting) {
        const auto written = channel().template get<double>(at);
        const double grains = nearest_whole((written * outputs - total) / grain);
        const auto whole = std::abs(grains) < 0x1p16 ? static_cast<std::int64_t>(grains) : 0;
        if (bits_of(with_noise(whole)) == bits_of(written)) code = code_of(whole);
      }
      code = channel().number(kNoiseContext + 4 * beside + size, code);
      if (code != kEscape) return channel().put(at, with_noise(miss_of(code)));
    }

    const Context context =
        kImpurityContext + 2 * Context{links.is_leaf(node)} + Context{size != 0};
    const Real impurity = code_real(channel(), context, kScores, total / outputs, at);
    if (kCriterion == Criterion::Variance && impurity.listed) {
      double mean_square = impurity.value * outputs;
      for (std::size_t i = 0; i < tree_.width(); ++i) mean_square += mean(node, i) * mean(node, i);
      squares_[node] = mean_square * weight;
    }
  }

  Tree tree_;
  std::span<double> squares_;  ///< In a regression tree, each node's weighted sum of squares.
};

}  // namespace firkin::forest
