#include "codec/boosters/lightgbm_forms.h"

#include "graph/byte_io.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/boosters/lightgbm_forms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::boosters::HWY_NAMESPACE {
namespace {

HWY_INLINE void fill_holes(const Forms::Half& half, const std::byte* digits, std::byte* out) {
  const auto* from = reinterpret_cast<const std::uint8_t*>(digits);
  auto* to = reinterpret_cast<std::uint8_t*>(out);
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < Forms::kHalf; ++i)
    to[i] = half.picks[i] < Forms::kHalf ? from[half.picks[i]] : half.letters[i];
#else
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::FixedTag<std::uint8_t, Forms::kHalf> tag;
  const auto filling =
      hn::TableLookupBytesOr0(hn::LoadU(tag, from), hn::LoadU(tag, half.picks.data()));
  hn::StoreU(hn::Or(hn::LoadU(tag, half.letters.data()), filling), tag, to);
#endif
}

template <std::size_t Halves>
Forms::Cursors write_each(std::span<const Forms::Extent> extents, const Forms::Half* halves,
                          std::span<const std::byte> ids, Forms::Cursors cursors) {
  auto [digits, out] = cursors;
  for (std::size_t i = 0; i < ids.size(); i += 2) {
    const std::size_t id = load<std::uint16_t>(&ids[i]);
    if (id >= extents.size()) throw_malformed("a booster's text has an unknown word");
    // Each word is written in full halves, over whatever the word before it spilled.
    fill_holes(halves[Halves * id], digits, out);
    if constexpr (Halves == 2)
      fill_holes(halves[2 * id + 1], digits + extents[id].holes_in_first_half, out + Forms::kHalf);
    digits += extents[id].holes;
    out += extents[id].size;
  }
  return {digits, out};
}

Forms::Cursors write_words(bool is_long, std::span<const Forms::Extent> extents,
                           const Forms::Half* halves, std::span<const std::byte> ids,
                           Forms::Cursors cursors) {
  return is_long ? write_each<2>(extents, halves, ids, cursors)
                 : write_each<1>(extents, halves, ids, cursors);
}

}  // namespace
}  // namespace firkin::boosters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin::boosters {
namespace {

/// Lays out the 16 bytes at `text`, and returns the number of holes in the first `size` of them.
std::uint8_t lay_out(const char* text, std::size_t size, Forms::Half& half) {
  std::memcpy(half.letters.data(), text, Forms::kHalf);
  half.picks.fill(0x80);
  std::uint8_t holes = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (text[i] != kHole) continue;
    half.letters[i] = 0;
    half.picks[i] = holes++;
  }
  return holes;
}

}  // namespace

HWY_EXPORT(write_words);

Forms::Forms(std::string_view texts) {
  for (std::size_t start = 0; start < texts.size(); start += extents_.back().size) {
    const std::size_t size = texts.substr(start, kWordRoom).find(' ');
    if (size == std::string_view::npos) throw_malformed("a booster's text has too long a word");
    if (extents_.size() == kMostForms) throw_malformed("a booster's text has too many words");
    extents_.push_back({static_cast<std::uint8_t>(size + 1), 0, 0});
    is_long_ = is_long_ || size >= kHalf;
  }
  halves_.resize(extents_.size() * (is_long_ ? 2 : 1));
  auto half = halves_.begin();
  std::size_t start = 0;
  std::size_t hole = texts.find(kHole);
  for (Extent& extent : extents_) {
    // Most forms of a large table are whole words, which need not be searched one by one.
    if (hole < start) hole = texts.find(kHole, start);
    const std::size_t searched = hole < start + extent.size ? extent.size : 0;
    const std::size_t in_first = std::min(searched, kHalf);
    extent.holes = extent.holes_in_first_half = lay_out(&texts[start], in_first, *half++);
    if (is_long_) extent.holes += lay_out(&texts[start] + kHalf, searched - in_first, *half++);
    start += extent.size;
  }
}

Forms::Cursors Forms::write(std::span<const std::byte> ids, Cursors cursors) const {
  return HWY_DYNAMIC_DISPATCH(write_words)(is_long_, extents_, halves_.data(), ids, cursors);
}

}  // namespace firkin::boosters
#endif
