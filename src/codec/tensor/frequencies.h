#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "graph/byte_io.h"

namespace firkin::tensor {

/// How often each byte value occurs.
using Histogram = std::array<std::uint32_t, 256>;

Histogram count_bytes(std::span<const std::byte> bytes);

/// Sizes are estimated in integers, so that every machine makes the same choices.
inline constexpr std::uint32_t kOneBit = 1 << 12;

/// The bits that one byte is expected to cost, in units of 1 / kOneBit and at most 8 bits, judging
/// by a sample that is not empty.
std::uint32_t bits_per_byte(const Histogram& sample);

/// Minus the logarithm of the chance that two bytes drawn from the sample are equal, in those
/// units.
std::uint32_t bits_of_coincidence(const Histogram& sample);

/// The probabilities that the entropy coder uses. They sum to kTotal, and each is below it.
struct Frequencies {
  static constexpr int kBits = 12;
  static constexpr std::uint32_t kTotal = 1 << kBits;

  /// At least two byte values must occur.
  static Frequencies fit(const Histogram& counts);
  /// Throws CorruptFileError unless the table is valid.
  static Frequencies read(ByteReader& in);
  void write(ByteWriter& out) const;

  std::array<std::uint32_t, 256> of{};
};

}  // namespace firkin::tensor
