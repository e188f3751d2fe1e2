#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>

// The numbers in this file are part of the file format.

namespace firkin::tensor {

/// Bounds the working memory that a chunk can ask of a reader.
inline constexpr std::size_t kLargestChunk = 16 << 20;
inline constexpr std::size_t kLargestWidth = 256;

/// What is done to each element before its bytes are dealt into planes.
enum class Filter : std::uint8_t {
  None = 0,
  Exponent = 1,  ///< Rotate the top 16 bits, so that an 8-bit exponent has a plane to itself.
  Offset = 2,    ///< Count in steps from the smallest value.
  Delta = 3,     ///< The same, for the differences between neighbours.
};

enum class PlaneCoding : std::uint8_t { Raw = 0, Constant = 1, Rans = 2, Zstd = 3 };

constexpr bool is_word(std::size_t width) { return width <= 8 && std::has_single_bit(width); }

constexpr bool applies(Filter filter, std::size_t width) {
  switch (filter) {
    case Filter::None:
      return true;
    case Filter::Exponent:
      return width == 2 || width == 4;
    case Filter::Offset:
    case Filter::Delta:
      return is_word(width);
  }
  return false;
}

/// Calls `visit` with a zero of the unsigned type of `width` bytes, which must be a word.
template <class Visit>
auto with_word(std::size_t width, Visit visit) {
  if (width == 1) return visit(std::uint8_t{});
  if (width == 2) return visit(std::uint16_t{});
  if (width == 4) return visit(std::uint32_t{});
  return visit(std::uint64_t{});
}

}  // namespace firkin::tensor
