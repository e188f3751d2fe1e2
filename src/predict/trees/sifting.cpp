#include "predict/trees/sifting.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "predict/trees/sifting.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::predict::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::uint16_t, RowSet::kWords>;
using Words = hn::Vec<Tag>;

/// One of the four rounds that transpose a square of 16 by 16 bits in each lane.
template <int Span>
HWY_INLINE void swap_blocks(Words* bits, std::uint16_t low_halves) {
  const Words mask = hn::Set(Tag(), low_halves);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Cut::kBits; ++i) {
    if ((i & Span) != 0) continue;
    const Words differing = hn::And(hn::Xor(hn::ShiftRight<Span>(bits[i]), bits[i + Span]), mask);
    bits[i + Span] = hn::Xor(bits[i + Span], differing);
    bits[i] = hn::Xor(bits[i], hn::ShiftLeft<Span>(differing));
  }
}

HWY_INLINE void decode(const RowSet* codes, LeafNumbers& leaves) {
  const Tag tag;
  for (std::size_t word = 0; word < RowSet::kWords; word += hn::Lanes(tag)) {
    Words bits[Cut::kBits], higher = hn::Zero(tag);
#pragma GCC unroll 16
    for (std::size_t i = 1; i <= Cut::kBits; ++i) {
      const std::size_t bit = Cut::kBits - i;
      for (std::size_t copy = 0; copy < Cut::kCopies; ++copy)
        higher = hn::Xor(higher, hn::Load(tag, &codes[bit * Cut::kCopies + copy].words[word]));
      bits[bit] = higher;
    }
    swap_blocks<8>(bits, 0x00FF);
    swap_blocks<4>(bits, 0x0F0F);
    swap_blocks<2>(bits, 0x3333);
    swap_blocks<1>(bits, 0x5555);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Cut::kBits; ++i)
      hn::StoreU(bits[i], tag, &leaves[i * RowSet::kWords + word]);
  }
}

void sift_here(std::span<const Cut> cuts, const std::uint32_t* set_of_test, const RowSet* sets,
               LeafNumbers& leaves) {
  const Tag tag;
  RowSet slots[Cut::kSlots], codes[Cut::kBits * Cut::kCopies];
  for (std::size_t word = 0; word < RowSet::kWords; word += hn::Lanes(tag)) {
    hn::Store(hn::Set(tag, UINT16_MAX), tag, &slots[Cut::kAllRows].words[word]);
    hn::Store(hn::Zero(tag), tag, &slots[Cut::kNoRows].words[word]);
#pragma GCC unroll 32
    for (RowSet& code : codes) hn::Store(hn::Zero(tag), tag, &code.words[word]);
  }
  for (const Cut cut : cuts) {
    const RowSet& right = sets[set_of_test[cut.test]];
#pragma GCC unroll 4
    for (std::size_t word = 0; word < RowSet::kWords; word += hn::Lanes(tag)) {
      const auto load = [&](const RowSet& set) HWY_ATTR { return hn::Load(tag, &set.words[word]); };
      const Words found = hn::OrAnd(load(slots[cut.beyond]), load(slots[cut.from]), load(right));
      hn::Store(found, tag, &slots[cut.to].words[word]);
      hn::Store(hn::Xor(found, load(codes[cut.flips])), tag, &codes[cut.flips].words[word]);
    }
  }
  decode(codes, leaves);
}

}  // namespace
}  // namespace firkin::predict::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin::predict {

HWY_EXPORT(sift_here);

void sift(std::span<const Cut> cuts, const std::uint32_t* set_of_test, const RowSet* sets,
          LeafNumbers& leaves) {
  HWY_DYNAMIC_DISPATCH(sift_here)(cuts, set_of_test, sets, leaves);
}

}  // namespace firkin::predict
#endif
