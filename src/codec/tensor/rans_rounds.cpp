#include "codec/tensor/rans_rounds.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/tensor/rans_rounds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::tensor::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

// Without SIMD, the scalar loops are the faster way to do every round.
void encode(Encoding& /*coder*/) {}
void decode(Decoding& /*coder*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;

// States stay below 2^31, so signed lanes, which every instruction set can compare, will do.
constexpr std::size_t kMostLanes = 8;
using Ints = hn::CappedTag<std::int32_t, kMostLanes>;
constexpr Ints kInts;
constexpr hn::Rebind<std::uint32_t, Ints> kUnsigned;
constexpr hn::Rebind<float, Ints> kFloats;
constexpr hn::Rebind<std::uint16_t, Ints> kWords;
constexpr hn::Rebind<std::uint8_t, Ints> kBytes;
constexpr hn::Repartition<std::uint8_t, decltype(kWords)> kWordBytes;
using Vector = hn::Vec<Ints>;

/// For each set of lanes that want a word, how to move words between those lanes and the stream.
struct Shuffles {
  using Table = std::array<std::array<std::int32_t, kMostLanes>, 1 << kMostLanes>;

  explicit Shuffles(std::size_t lanes) {
    for (unsigned set = 0; set < 1U << lanes; ++set) {
      const std::size_t unused = lanes - hwy::PopCount(set);
      for (std::size_t lane = 0, rank = 0; lane < lanes; ++lane) {
        if ((set >> lane & 1) == 0) continue;
        spread[set][lane] = static_cast<std::int32_t>(rank);
        pack_at_end[set][unused + rank++] = static_cast<std::int32_t>(lane);
      }
    }
  }

  alignas(64) Table spread{};
  alignas(64) Table pack_at_end{};
};

const Shuffles& shuffles() {
  static const Shuffles made(hn::Lanes(kInts));
  return made;
}

HWY_INLINE std::size_t set_of(hn::Mask<Ints> mask) {
  std::array<std::uint8_t, 8> bits;
  hn::StoreMaskBits(kInts, mask, bits.data());
  return bits[0];
}

HWY_INLINE Vector shuffle(Vector values, const std::array<std::int32_t, kMostLanes>& order) {
  return hn::TableLookupLanes(values, hn::SetTableIndices(kInts, order.data()));
}

HWY_INLINE Vector look_up(const std::uint32_t* table, Vector index) {
  return hn::GatherIndex(kInts, reinterpret_cast<const std::int32_t*>(table), index);
}

/// A float quotient below 2^19 is off by at most one, and the remainder shows which way.
HWY_INLINE Vector divide(Vector state, Vector frequency) {
  const Vector guess = hn::ConvertTo(
      kInts, hn::Div(hn::ConvertTo(kFloats, state), hn::ConvertTo(kFloats, frequency)));
  const Vector rest = hn::Sub(state, hn::Mul(guess, frequency));
  const Vector minus_one_if_high = hn::BroadcastSignBit(rest);
  const Vector minus_one_unless_low = hn::BroadcastSignBit(hn::Sub(rest, frequency));
  return hn::Add(hn::Add(guess, hn::Set(kInts, 1)),
                 hn::Add(minus_one_if_high, minus_one_unless_low));
}

void encode(Encoding& coder) {
  const std::size_t lanes = hn::Lanes(kInts);
  const auto& pack_at_end = shuffles().pack_at_end;
  const Vector low_half = hn::Set(kInts, 0xffff);
  auto states = std::bit_cast<std::array<std::int32_t, kStateCount> >(coder.states);
  const auto* const first = reinterpret_cast<const std::uint8_t*>(coder.plane);
  auto* words = reinterpret_cast<std::uint8_t*>(coder.words);
  for (const std::uint8_t* next = first + coder.left; next != first;) {
    for (std::size_t end = kStateCount; end > 0; end -= lanes) {
      next -= lanes;
      const Vector entry =
          look_up(coder.table.data(), hn::PromoteTo(kInts, hn::LoadU(kBytes, next)));
      const Vector frequency = hn::ShiftRight<16>(entry);
      Vector state = hn::LoadU(kInts, &states[end - lanes]);

      const auto full =
          hn::Gt(hn::Add(hn::ShiftRight<kStateBits - Frequencies::kBits>(state), hn::Set(kInts, 1)),
                 frequency);
      const std::size_t set = set_of(full);
      const auto packed = hn::DemoteTo(kWords, shuffle(hn::And(state, low_half), pack_at_end[set]));
      hn::StoreU(hn::BitCast(kWordBytes, packed), kWordBytes, words - 2 * lanes);
      words -= 2 * hwy::PopCount(set);
      state = hn::IfThenElse(full, hn::ShiftRight<16>(state), state);

      const Vector others = hn::Sub(hn::Set(kInts, Frequencies::kTotal), frequency);
      state = hn::Add(hn::Add(state, hn::And(entry, low_half)),
                      hn::Mul(divide(state, frequency), others));
      hn::StoreU(state, kInts, &states[end - lanes]);
    }
  }
  coder.states = std::bit_cast<decltype(coder.states)>(states);
  coder.words = reinterpret_cast<std::byte*>(words);
  coder.left = 0;
}

void decode(Decoding& coder) {
  const std::size_t lanes = hn::Lanes(kInts);
  const auto& spread = shuffles().spread;
  const Vector slot_mask = hn::Set(kInts, kSlotMask);
  auto states = std::bit_cast<std::array<std::int32_t, kStateCount> >(coder.states);
  const auto* words = reinterpret_cast<const std::uint8_t*>(coder.words);
  const auto* const words_end = reinterpret_cast<const std::uint8_t*>(coder.words_end);
  auto* next = reinterpret_cast<std::uint8_t*>(coder.plane);
  std::size_t left = coder.left;
  // A round looks at no more than one word for each state.
  for (; left >= kStateCount && words_end - words >= 2 * std::ssize(states); left -= kStateCount) {
    for (std::size_t lane = 0; lane < kStateCount; lane += lanes, next += lanes) {
      Vector state = hn::LoadU(kInts, &states[lane]);
      const Vector entry = look_up(coder.table.data(), hn::And(state, slot_mask));
      const auto bits = hn::BitCast(kUnsigned, entry);
      hn::StoreU(hn::TruncateTo(kBytes, bits), kBytes, next);
      const Vector frequency = hn::BitCast(kInts, hn::ShiftRight<20>(bits));
      state = hn::Add(hn::Mul(frequency, hn::ShiftRight<Frequencies::kBits>(state)),
                      hn::And(hn::ShiftRight<8>(entry), slot_mask));

      const auto low = hn::Lt(state, hn::Set(kInts, kLowestState));
      const std::size_t set = set_of(low);
      const Vector fresh = hn::PromoteTo(kInts, hn::BitCast(kWords, hn::LoadU(kWordBytes, words)));
      words += 2 * hwy::PopCount(set);
      const Vector refilled = hn::Or(hn::ShiftLeft<16>(state), shuffle(fresh, spread[set]));
      hn::StoreU(hn::IfThenElse(low, refilled, state), kInts, &states[lane]);
    }
  }
  coder.states = std::bit_cast<decltype(coder.states)>(states);
  coder.words = reinterpret_cast<const std::byte*>(words);
  coder.left = left;
}

#endif

}  // namespace
}  // namespace firkin::tensor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin::tensor {

HWY_EXPORT(encode);
HWY_EXPORT(decode);

void encode_rounds(Encoding& coder) { HWY_DYNAMIC_DISPATCH(encode)(coder); }
void decode_rounds(Decoding& coder) { HWY_DYNAMIC_DISPATCH(decode)(coder); }

}  // namespace firkin::tensor
#endif
