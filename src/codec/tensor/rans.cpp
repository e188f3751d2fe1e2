#include "codec/tensor/rans.h"

#include <algorithm>

#include "codec/tensor/rans_rounds.h"

namespace firkin::tensor {
namespace {

void encode_byte(Encoding& coder) {
  --coder.left;
  std::uint32_t& state = coder.states[coder.left % kStateCount];
  const std::uint32_t entry = coder.table[static_cast<std::size_t>(coder.plane[coder.left])];
  const std::uint32_t frequency = entry >> 16;
  if (state >= frequency << (kStateBits - Frequencies::kBits)) {
    coder.words -= 2;
    store(coder.words, static_cast<std::uint16_t>(state));
    state >>= 16;
  }
  state = (state / frequency << Frequencies::kBits) + state % frequency + (entry & 0xffff);
}

}  // namespace

std::span<const std::byte> rans_encode(std::span<const std::byte> plane, const Histogram& counts,
                                       Scratch& scratch) {
  const Frequencies frequencies = Frequencies::fit(counts);
  ByteWriter head;
  frequencies.write(head);
  // No byte makes more than one word, and the room for the states covers the spare round.
  const auto room = scratch.take(head.size() + sizeof(Encoding::states) + 2 * plane.size());
  std::byte* const end = room.data() + room.size();

  Encoding coder{{}, {}, plane.data(), plane.size(), end};
  coder.states.fill(kLowestState);
  for (std::uint32_t value = 0, slot = 0; value < 256; slot += frequencies.of[value++]) {
    coder.table[value] = frequencies.of[value] << 16 | slot;
  }
  while (coder.left % kStateCount != 0) encode_byte(coder);
  encode_rounds(coder);
  while (coder.left > 0) encode_byte(coder);

  head.put(std::as_bytes(std::span(coder.states)));
  std::byte* const start = coder.words - head.size();
  std::ranges::copy(head.bytes(), start);
  return {start, end};
}

void rans_decode(std::span<const std::byte> stored, std::span<std::byte> plane) {
  ByteReader in(stored, "an entropy-coded plane");
  const Frequencies frequencies = Frequencies::read(in);
  Decoding coder;
  for (std::uint32_t value = 0, slot = 0; value < 256; ++value) {
    const std::uint32_t frequency = frequencies.of[value];
    for (std::uint32_t rank = 0; rank < frequency; ++rank)
      coder.table[slot++] = frequency << 20 | rank << 8 | value;
  }
  for (std::uint32_t& state : coder.states) {
    state = in.fixed<std::uint32_t>();
    if (state < kLowestState || state >> kStateBits != 0)
      throw_malformed("an entropy-coded plane starts in an impossible state");
  }
  coder.words_end = stored.data() + stored.size();
  coder.words = coder.words_end - in.remaining();
  coder.plane = plane.data();
  coder.left = plane.size();
  decode_rounds(coder);

  ByteReader words({coder.words, coder.words_end}, "an entropy-coded plane");
  for (std::size_t i = plane.size() - coder.left; i < plane.size(); ++i) {
    std::uint32_t& state = coder.states[i % kStateCount];
    const std::uint32_t entry = coder.table[state & kSlotMask];
    plane[i] = static_cast<std::byte>(entry & 255);
    state = (entry >> 20) * (state >> Frequencies::kBits) + (entry >> 8 & kSlotMask);
    if (state < kLowestState) state = state << 16 | words.fixed<std::uint16_t>();
  }
  words.expect_end();
  if (std::ranges::count(coder.states, kLowestState) != kStateCount)
    throw_malformed("an entropy-coded plane does not end in the state that it must");
}

}  // namespace firkin::tensor
