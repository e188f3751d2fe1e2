#include "models/boosters/number_scan.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace firkin {
namespace {

constexpr std::size_t kBlock = 64;

/// One bit for each byte of a block.
using Mask = std::uint64_t;
using Lanes = std::int8_t __attribute__((vector_size(16)));

/// Packs the result of comparing 16 bytes into 16 bits.
Mask pack(Lanes matches) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches)));
#else
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2> >(matches);
  const auto gather = [](std::uint64_t half) {
    return ((half & 0x0101010101010101) * 0x0102040810204080) >> 56;
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

struct Letters {
  Mask space = 0;
  Mask digit = 0;
  Mask minus = 0;
  Mask plus = 0;
  Mask point = 0;
  Mask exponent = 0;
};

Letters classify(const char* block) {
  Letters letters;
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < kBlock; offset += sizeof(Lanes)) {
    Lanes bytes;
    std::memcpy(&bytes, block + offset, sizeof bytes);
    letters.space |= pack(bytes == ' ') << offset;
    letters.digit |= pack((bytes >= '0') & (bytes <= '9')) << offset;
    letters.minus |= pack(bytes == '-') << offset;
    letters.plus |= pack(bytes == '+') << offset;
    letters.point |= pack(bytes == '.') << offset;
    letters.exponent |= pack(bytes == 'e') << offset;
  }
  return letters;
}

/// Matches all the words at `starts` at once, with one bit as the cursor of each. A space must
/// follow the last of them within the block.
bool are_decimals(const Letters& letters, Mask starts, bool whole) {
  Mask stuck = 0;
  const auto past_digits = [&](Mask cursors) {
    stuck |= cursors & ~letters.digit;
    // Adding a bit to a run of ones carries it to the end of the run.
    return (cursors + letters.digit) & ~letters.digit;
  };
  Mask cursors = past_digits((starts & ~letters.minus) | (starts & letters.minus) << 1);
  if (!whole) {
    cursors = (cursors & ~letters.point) | past_digits((cursors & letters.point) << 1);
    const Mask signs = (cursors & letters.exponent) << 1;
    stuck |= signs & ~(letters.minus | letters.plus);
    cursors = (cursors & ~letters.exponent) | past_digits(signs << 1);
  }
  return (stuck | (cursors & ~letters.space)) == 0;
}

}  // namespace

std::optional<std::size_t> count_decimals(std::string_view text, bool whole) {
  std::size_t count = 0;
  std::array<char, kBlock> padded{};
  for (std::size_t offset = 0; offset < text.size();) {
    const char* block = text.data() + offset;
    if (text.size() - offset < kBlock) {
      padded.fill(' ');
      std::memcpy(padded.data(), block, text.size() - offset);
      block = padded.data();
    }
    const Letters letters = classify(block);
    if (letters.space == 0) return std::nullopt;
    // A word that the block cuts off is left for the next, so no state passes between blocks.
    const int cut_off = std::countl_zero(letters.space);
    const Mask words = ~letters.space & (~Mask{0} >> cut_off);
    const Mask starts = words & ~(words << 1);
    if (!are_decimals(letters, starts, whole)) return std::nullopt;
    count += std::popcount(starts);
    offset += kBlock - cut_off;
  }
  return count;
}

}  // namespace firkin
