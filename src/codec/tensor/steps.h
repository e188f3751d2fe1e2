#pragma once
#include <cstdint>
#include <span>

#include "codec/tensor/format.h"

// Filter::Offset and Filter::Delta, which turn integers into small counts of equal steps. All
// arithmetic wraps at the width of a word, so any bits come back.

namespace firkin::tensor {

/// A word is base + step * its count, plus for Filter::Delta the word before.
struct Steps {
  std::uint64_t base = 0;
  std::uint64_t step = 1;
  std::uint64_t start = 0;  ///< What counts as the word before the first.
};

/// Writes the count for each of `words`, which must not be empty. `counts` may be `words` itself
/// for Filter::Offset.
Steps count_steps(std::span<const std::byte> words, std::size_t width, Filter filter,
                  std::byte* counts);

/// Turns counts back into words, in place.
void take_steps(const Steps& steps, std::size_t width, Filter filter, std::span<std::byte> words);

}  // namespace firkin::tensor
