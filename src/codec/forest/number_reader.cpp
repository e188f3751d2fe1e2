#include <algorithm>

#include "codec/forest/tables.h"

namespace firkin::forest {

NumberReader::NumberReader(ByteReader& in, std::size_t chunk_size) {
  Context least = 0;
  for (std::uint64_t tables = in.varint(); tables != 0; --tables) {
    const Context context = in.fixed<std::uint8_t>();
    if (context < least || context >= kContexts) {
      fail("the tables of a forest are out of order");
    }
    least = context + 1;
    states_[context] = read_table(in);
    if (slots_.size() - 1 > 4 * chunk_size) fail("the tables of a forest are too large");
  }
  const std::uint64_t length = in.varint();
  const auto stream = in.take(length / 8 + (length % 8 != 0 ? 1 : 0));
  bytes_.resize(stream.size() + 2 * sizeof(std::uint64_t));
  std::ranges::copy(stream, bytes_.begin());
  end_bit_ = 8 * stream.size();
  next_bit_ = end_bit_ - length;
}

std::uint32_t NumberReader::read_table(ByteReader& in) {
  const Shares shares = read_shares(in);
  const auto first = static_cast<std::uint32_t>(slots_.size());
  const std::uint32_t size = 1U << shares.precision;
  slots_.resize(first + size);
  Slot* const table = &slots_[first];
  for_each_slot(shares, [=, &shares](std::uint32_t slot, std::uint8_t token, std::uint32_t rank) {
    const unsigned count = shares.precision + 1 - width_of(rank);
    table[slot] = {first + (rank << count) - size, static_cast<std::uint16_t>(low_mask(count)),
                   static_cast<std::uint8_t>(count), token};
  });
  const std::uint64_t state = in.varint();
  if (state >= size) fail("a table of a forest starts outside itself");
  return first + static_cast<std::uint32_t>(state);
}

void NumberReader::expect_end() const {
  if (next_bit_ != end_bit_) fail("a forest has more or fewer numbers than it needs");
}

void fail(const char* why) { throw_malformed(why); }

}  // namespace firkin::forest
