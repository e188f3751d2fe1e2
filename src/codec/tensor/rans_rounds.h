#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "codec/tensor/frequencies.h"

// The entropy coder's inner loops, in SIMD. A round codes one byte with each state. These do as
// many rounds as they can, perhaps none, and the scalar loops in rans.cpp do the rest.

namespace firkin::tensor {

inline constexpr std::size_t kStateCount = 32;
/// A state is at least kLowestState, and below 2^kStateBits.
inline constexpr std::uint32_t kLowestState = 1 << 15;
inline constexpr int kStateBits = 31;
inline constexpr std::uint32_t kSlotMask = Frequencies::kTotal - 1;

struct Encoding {
  std::array<std::uint32_t, kStateCount> states;
  /// For each byte value: its frequency << 16 | its first slot.
  std::array<std::uint32_t, 256> table;
  const std::byte* plane;
  std::size_t left;  ///< Bytes are coded from the last to the first.
  /// Words are written backwards from here. There must be room for one more round than is left.
  std::byte* words;
};

struct Decoding {
  std::array<std::uint32_t, kStateCount> states;
  /// For each slot: the frequency << 20 | the slot's rank within that frequency << 8 | the byte.
  std::array<std::uint32_t, Frequencies::kTotal> table;
  const std::byte* words;
  const std::byte* words_end;
  std::byte* plane;
  std::size_t left;
};

/// `left` must be a multiple of kStateCount.
void encode_rounds(Encoding& coder);
void decode_rounds(Decoding& coder);

}  // namespace firkin::tensor
