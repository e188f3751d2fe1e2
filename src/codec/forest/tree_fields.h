#pragma once
#include "codec/forest/links.h"

// What the parts that code a `Tree` share.

namespace firkin::forest {

/// Where the fields are that a node record starts with.
enum TestField : std::uint8_t {
  kLeftChild = 0,
  kRightChild = 8,
  kFeature = 16,
  kThreshold = 24,
  kCategories = 32,  ///< Only in a wide record.
};

/// Where the rest of its fields are, from the first of them.
enum TreeField : std::uint8_t {
  kImpurity = 0,
  kSamples = 8,
  kWeight = 16,
  kMissingGoLeft = 24,  ///< With the padding after it. Not in a short record.
  kSplitKind = 25,      ///< Only in a wide record.
};

/// Each is the first of as many contexts as come before the next. The last is the first of 2.
enum TreeContext : Context {
  kShapeContext = kFirstModelContext,
  kFeatureContext = 8,
  kMissingContext = 9,
  kSamplesContext = 11,
  kWeightContext = 16,
  kDrawsContext = 18,
  kClassContext = 38,
  kOthersContext = 42,
  kCountContext = 62,
  kMissedContext = 82,
  kValueContext = 86,
  kNoiseContext = 98,
  kImpurityContext = 118,
  kKindContext = 122,
  kCategoriesContext = 124,
};

enum class Criterion : std::uint8_t { Variance = 0, Gini = 1, Entropy = 2 };

inline constexpr Context kSizeClasses = 20;

/// Sizes below 8 have a class each, and then each power of two has one.
inline Context size_class(std::uint64_t size) {
  const auto capped = static_cast<unsigned>(std::min<std::uint64_t>(size, 1 << 14));
  return std::min(capped, 4 + width_of(capped | 8));
}

inline double to_real(std::uint64_t count) {
  return static_cast<double>(static_cast<std::int64_t>(count));
}

/// Exact below 2^51.
inline double nearest_whole(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

/// `x` if it is a count of any likely size, or else zero.
inline std::uint64_t whole_number(double x) {
  const bool whole = x > 0 && x < 0x1p40 && nearest_whole(x) == x;
  return whole ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x)) : 0;
}

/// One tree in a chunk. `kClasses` is 0, or promises one output with that many classes, which lets
/// the compiler take the loops out of the commonest trees. It is small, and is passed by value so
/// that it can stay in registers while bytes are being stored.
template <class ChannelType, std::size_t kClasses>
struct Tree {
  using Channel = ChannelType;

  std::size_t outputs() const { return kClasses != 0 ? 1 : output_count; }
  std::size_t classes() const { return kClasses != 0 ? kClasses : class_count; }
  std::size_t width() const { return outputs() * classes(); }

  std::size_t value_at(std::size_t node, std::size_t i) const {
    return first_value + (node * width() + i) * sizeof(double);
  }
  double weight(std::size_t node) const { return records.template known<double>(node, kWeight); }
  std::uint64_t samples(std::size_t node) const {
    return records.template known<std::uint64_t>(node, kSamples);
  }
  /// The weighted sums behind a node's values: of the targets, or of the samples in each class.
  std::span<double> sums(std::size_t node) const { return {all_sums + node * width(), width()}; }

  Records<Channel, TreeField> records;
  std::size_t first_value;
  std::size_t output_count;
  std::size_t class_count;
  double* all_sums;
  Criterion criterion;
  bool fractions;  ///< Before 1.4, scikit-learn did not divide a classifier's sums by the weight.
};

}  // namespace firkin::forest
