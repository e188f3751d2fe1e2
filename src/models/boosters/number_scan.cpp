#include "models/boosters/number_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/boosters/number_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kBlock = 64;

/// One bit for each byte of a block.
using Mask = std::uint64_t;

struct Letters {
  Mask space = 0;
  Mask digit = 0;
  Mask minus = 0;
  Mask plus = 0;
  Mask point = 0;
  Mask exponent = 0;
};

HWY_INLINE Letters classify(const char* block) {
  const hn::CappedTag<std::int8_t, kBlock> tag;
  Letters letters;
  for (std::size_t offset = 0; offset < kBlock; offset += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(block) + offset);
    const auto pack = [&](auto matches) HWY_ATTR {
      Mask bits = 0;
      hn::StoreMaskBits(tag, matches, reinterpret_cast<std::uint8_t*>(&bits));
      return bits << offset;
    };
    letters.space |= pack(hn::Eq(bytes, hn::Set(tag, ' ')));
    letters.digit |=
        pack(hn::And(hn::Gt(bytes, hn::Set(tag, '0' - 1)), hn::Lt(bytes, hn::Set(tag, '9' + 1))));
    letters.minus |= pack(hn::Eq(bytes, hn::Set(tag, '-')));
    letters.plus |= pack(hn::Eq(bytes, hn::Set(tag, '+')));
    letters.point |= pack(hn::Eq(bytes, hn::Set(tag, '.')));
    letters.exponent |= pack(hn::Eq(bytes, hn::Set(tag, 'e')));
  }
  return letters;
}

/// Drops the first `count` bytes of a block, from 1 to 63, and puts spaces at its end.
HWY_INLINE Letters without_first(const Letters& letters, std::size_t count) {
  return {~(~letters.space >> count), letters.digit >> count, letters.minus >> count,
          letters.plus >> count,      letters.point >> count, letters.exponent >> count};
}

/// Matches all the words at `starts` at once, with one bit as the cursor of each. A space must
/// follow the last of them within the block.
HWY_INLINE bool are_decimals(const Letters& letters, Mask starts, bool whole) {
  Mask stuck = 0;
  const auto past_digits = [&](Mask cursors) HWY_ATTR {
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

/// Calls `visit(offset, letters, words)` for each block, where `words` marks the bytes of the
/// numbers that end in it. Returns false if anything is not a number, or once `visit` does.
template <class Visit>
HWY_INLINE bool scan(std::string_view text, bool whole, const Visit& visit) {
  const char* data = text.data();
  std::size_t readable = text.size();
  std::array<char, kBlock> padded;
  if (!text.empty() && text.size() < kBlock) {
    padded.fill(' ');
    std::memcpy(padded.data(), data, text.size());
    data = padded.data();
    readable = kBlock;
  }
  for (std::size_t offset = 0; offset < text.size();) {
    // The last block reaches back, to stay inside the text.
    const std::size_t from = std::min(offset, readable - kBlock);
    Letters letters = classify(data + from);
    if (from < offset) letters = without_first(letters, offset - from);
    if (letters.space == 0) return false;
    // A word that the block cuts off is left for the next, so no state passes between blocks.
    const int cut_off = std::countl_zero(letters.space);
    const Mask words = ~letters.space & (~Mask{0} >> cut_off);
    if (!are_decimals(letters, words & ~(words << 1), whole)) return false;
    if (!visit(offset, letters, words)) return false;
    offset += kBlock - cut_off;
  }
  return true;
}

bool count_numbers(std::string_view text, bool whole, std::size_t& count) {
  return scan(text, whole, [&](std::size_t, const Letters&, Mask words) HWY_ATTR {
    count += hwy::PopCount(words & ~(words << 1));
    return true;
  });
}

bool read_small(std::string_view text, std::span<std::int32_t> numbers) {
  if (text.size() < 4) return false;
  std::int32_t* next = numbers.data();
  const std::int32_t* const end = next + numbers.size();
  const auto read_block = [&](std::size_t offset, const Letters& letters, Mask words) HWY_ATTR {
    const Mask digits = letters.digit & words;
    Mask firsts = digits & ~(digits << 1);
    const Mask fifths = digits & digits << 1 & digits << 2 & digits << 3 & digits << 4;
    if (fifths != 0 || hwy::PopCount(firsts) > static_cast<std::size_t>(end - next)) return false;
    for (Mask stops = digits << 1 & ~digits; stops != 0; stops &= stops - 1, firsts &= firsts - 1) {
      const auto first = static_cast<std::size_t>(std::countr_zero(firsts));
      const auto size = static_cast<std::size_t>(std::countr_zero(stops)) - first;
      const std::size_t from = std::min(offset + first, text.size() - 4);
      // With its last digit in the top byte, a number's places can be summed in pairs.
      std::uint32_t places = 0;
      std::memcpy(&places, text.data() + from, 4);
      places = (places >> 8 * (offset + first - from) << 8 * (4 - size)) & 0x0f0f0f0f;
      places = (places * (10 << 8 | 1) >> 8) & 0x00ff00ff;
      const auto value = static_cast<std::int32_t>(places * (100 << 16 | 1) >> 16);
      const auto is_negative = static_cast<std::int32_t>(letters.minus << 1 >> first & 1);
      *next++ = (value ^ -is_negative) + is_negative;
    }
    return true;
  };
  return scan(text, true, read_block) && next == end;
}

}  // namespace
}  // namespace firkin::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin {

HWY_EXPORT(count_numbers);
HWY_EXPORT(read_small);

std::optional<std::size_t> count_decimals(std::string_view text, bool whole) {
  std::size_t count = 0;
  if (!HWY_DYNAMIC_DISPATCH(count_numbers)(text, whole, count)) return std::nullopt;
  return count;
}

bool read_small_integers(std::string_view text, std::span<std::int32_t> numbers) {
  return HWY_DYNAMIC_DISPATCH(read_small)(text, numbers);
}

}  // namespace firkin
#endif
