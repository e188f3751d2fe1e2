#pragma once
#include <cstdint>
#include <span>

#include "codec/tensor/format.h"
#include "codec/tensor/frequencies.h"

// Cheap looks at a chunk, which decide what is worth doing to all of it. They sample fixed places,
// so the same bytes give the same answers. Bits are in units of 1 / kOneBit.

namespace firkin::tensor {

/// A plane that costs more for each byte is not worth the time that decoding it takes.
inline constexpr std::uint32_t kNoiseBits = 8 * kOneBit - kOneBit / 4;

/// Counts a sample of `bytes`, which must not be empty.
Histogram sample_bytes(std::span<const std::byte> bytes);

struct Forecast {
  Filter filter = Filter::None;
  std::uint32_t bits = 8 * kOneBit;  ///< For each byte of the input.
};

/// The filter that suits words of `width` bytes best.
Forecast choose_filter(std::span<const std::byte> words, std::size_t width);

/// Whether runs of bytes, near or far apart, recur more often than chance would have them recur in
/// data that holds `bits` a byte. Runs start at multiples of `width`.
bool has_repeats(std::span<const std::byte> bytes, std::size_t width, std::uint32_t bits);

}  // namespace firkin::tensor
