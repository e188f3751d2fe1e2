#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/byte_io.h"

// What the encoder and the decoder of XGBoost's snapshots share. The numbers in this file are part
// of the file format.

namespace firkin::boosters {

/// How one typed array is rebuilt. Those from Rights on use the latest Lefts array.
enum class Rule : std::uint8_t {
  Bytes = 0,
  Integers = 1,
  Floats = 2,
  Weights = 3,
  LeafWeights = 4,
  Lefts = 5,
  Rights = 6,
  Parents = 7,
  Gains = 8,
  Features = 9,
  Conditions = 10,
  WeightedConditions = 11,
  Hessians = 12,
};

/// In the order in which they are stored. Those before kCounts hold bytes, the rest 32-bit words.
enum Column : std::uint8_t {
  kScript,
  kBytes,
  kIsSplit,
  kCounts,
  kIntegers,
  kJumps,
  kFeatures,
  kThresholdIds,
  kThresholds,
  kSumErrors,
  kFloats,
  kWeights,
  kGains,
  kLeafHessians,
  kColumnCount
};

inline constexpr std::uint32_t kNoChild = 0xffffffff;
inline constexpr std::uint32_t kNoParent = 0x7fffffff;

/// UBJSON's numbers are big-endian.
inline std::uint32_t word_at(const std::byte* array, std::size_t index) {
  return __builtin_bswap32(load<std::uint32_t>(array + 4 * index));
}

inline void set_word(std::byte* array, std::size_t index, std::uint32_t word) {
  store(array + 4 * index, __builtin_bswap32(word));
}

/// Keeps a difference modulo 2^32 small, whichever its sign.
constexpr std::uint32_t fold(std::uint32_t difference) {
  return static_cast<std::uint32_t>(zigzag(static_cast<std::int32_t>(difference)));
}

constexpr std::uint32_t unfold(std::uint32_t folded) {
  return static_cast<std::uint32_t>(unzigzag(folded));
}

/// The bits of the sum of two floats, or 0 unless both are positive, normal and below 2^127.
/// Processors and their modes disagree about subnormal numbers and NaN.
inline std::uint32_t predicted_sum(std::uint32_t left, std::uint32_t right) {
  const auto is_plain = [](std::uint32_t bits) { return bits >= 0x00800000 && bits < 0x7f000000; };
  if (!is_plain(left) || !is_plain(right)) return 0;
  return std::bit_cast<std::uint32_t>(std::bit_cast<float>(left) + std::bit_cast<float>(right));
}

/// Which nodes of a tree are splits, and their children. The right child follows the left.
class Shape {
 public:
  std::size_t size() const { return size_; }
  std::span<const std::uint32_t> splits() const { return {splits_.data(), split_count_}; }
  std::span<const std::uint32_t> leaves() const { return {leaves_.data(), size_ - split_count_}; }
  /// The left child of each split, for the caller to fill after `sort_nodes`.
  std::span<std::uint32_t> lefts() { return {lefts_.data(), split_count_}; }
  std::span<const std::uint32_t> lefts() const { return {lefts_.data(), split_count_}; }

  template <class IsSplit>
  void sort_nodes(std::size_t size, const IsSplit& is_split) {
    if (size > splits_.size()) {
      for (auto* list : {&splits_, &leaves_, &lefts_}) list->resize(size);
    }
    std::size_t found = 0;
    // Writing to both lists saves a branch that no processor could predict.
    for (std::uint32_t node = 0; node < size; ++node) {
      splits_[found] = node;
      leaves_[node - found] = node;
      found += is_split(node) ? 1 : 0;
    }
    size_ = size;
    split_count_ = found;
  }

  /// Whether both children of every split are nodes that come after it. The members below, and
  /// any use of `lefts` as an index, need this.
  bool is_sound() const {
    for (std::size_t k = 0; k < split_count_; ++k) {
      if (lefts_[k] <= splits_[k] || lefts_[k] >= size_ - 1) return false;
    }
    return true;
  }

  /// Writes the left children for a `side` of 0, and the right ones for 1.
  void write_children(std::byte* array, std::uint32_t side) const {
    std::memset(array, 0xff, 4 * size_);
    const auto children = lefts();
    for (std::size_t k = 0; const std::uint32_t split : splits())
      set_word(array, split, children[k++] + side);
  }

  void write_parents(std::byte* array) const {
    std::memset(array, 0, 4 * size_);
    set_word(array, 0, kNoParent);
    const auto children = lefts();
    for (std::size_t k = 0; const std::uint32_t split : splits()) {
      const std::uint32_t left = children[k++];
      set_word(array, left, split);
      set_word(array, left + 1, split);
    }
  }

 private:
  std::vector<std::uint32_t> splits_;
  std::vector<std::uint32_t> leaves_;
  std::vector<std::uint32_t> lefts_;
  std::size_t size_ = 0;
  std::size_t split_count_ = 0;
};

}  // namespace firkin::boosters
