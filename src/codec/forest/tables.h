#pragma once
#include "codec/forest/numbers.h"

// The tables of the entropy coder, as its writer and its reader both know them.

namespace firkin::forest {

inline constexpr unsigned kMaxPrecision = 11;

/// How many of a table's 2^precision slots each token has.
struct Shares {
  unsigned precision = 0;
  std::array<std::uint32_t, kTokens> slots{};
};

/// Scales the counts of a context's tokens, of which some are not zero.
Shares share_slots(std::span<const std::uint64_t> counts);

void write_shares(const Shares& shares, ByteWriter& out);
Shares read_shares(ByteReader& in);

/// Scatters the tokens over a table, and calls `visit(slot, token, rank)` for each slot in order.
/// The ranks of a token with `n` slots run from `n` up to `2n`.
template <class Visit>
void for_each_slot(Shares shares, const Visit& visit) {
  const std::uint32_t size = 1U << shares.precision;
  const std::uint32_t step = (5 * size / 8 + 3) | 1;
  std::array<std::uint8_t, 1U << kMaxPrecision> tokens;
  std::uint32_t place = 0;
  for (unsigned token = 0; token < kTokens; ++token) {
    for (std::uint32_t i = 0; i < shares.slots[token]; ++i, place += step) {
      tokens[place & (size - 1)] = static_cast<std::uint8_t>(token);
    }
  }
  for (std::uint32_t slot = 0; slot < size; ++slot) {
    visit(slot, tokens[slot], shares.slots[tokens[slot]]++);
  }
}

}  // namespace firkin::forest
