#pragma once
#include <array>
#include <cstdint>
#include <span>

// The sieve's inner loop. A set of rows is one bit for each, so one instruction serves hundreds.

namespace firkin::predict {

inline constexpr std::size_t kSieveRows = 512;

struct alignas(64) RowSet {
  static constexpr std::size_t kWords = kSieveRows / 16;

  void add(std::size_t row) { words[row % kWords] |= 1U << row / kWords; }
  void add(const RowSet& other) {
    for (std::size_t i = 0; i < kWords; ++i) words[i] |= other.words[i];
  }

  std::array<std::uint16_t, kWords> words;
};

/// One split of a tree whose leaves are numbered from left to right. It finds the rows that end in
/// its right child's first leaf or a later one. Those are the rows that end beyond its node, and of
/// the rows that end in its node or beyond, those that its test sends right.
///
/// Such sets pass through slots. A row is in as many of them as its leaf's number, and each step of
/// a Gray code flips one bit; so flipping that bit for each set leaves every row with its code.
struct Cut {
  static constexpr std::uint8_t kAllRows = 0, kNoRows = 1, kFirstSlot = 2;
  static constexpr std::size_t kSlots = 128, kBits = 16;
  /// Flips of one bit take turns among copies of it, so that each need not wait for the last.
  static constexpr std::size_t kCopies = 2;

  std::uint32_t test;
  std::uint8_t from, beyond, to;
  std::uint8_t flips;  ///< The bit times kCopies, plus the copy.
};

using LeafNumbers = std::array<std::uint16_t, kSieveRows>;

/// Parents come before their children. Test `t` sends the rows in `sets[set_of_test[t]]` right.
void sift(std::span<const Cut> cuts, const std::uint32_t* set_of_test, const RowSet* sets,
          LeafNumbers& leaves);

}  // namespace firkin::predict
