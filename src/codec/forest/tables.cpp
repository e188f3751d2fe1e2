#include "codec/forest/tables.h"

#include <algorithm>

namespace firkin::forest {

Shares share_slots(std::span<const std::uint64_t> counts) {
  std::vector<unsigned> used;
  std::uint64_t total = 0;
  for (unsigned token = 0; token < kTokens; ++token) {
    if (counts[token] != 0) used.push_back(token);
    total += counts[token];
  }
  Shares shares;
  // Tables for few tokens are kept small, which makes them short to store and quick to build.
  if (used.size() > 1) {
    shares.precision = std::clamp(width_of(total / 16), width_of(used.size()) + 1, kMaxPrecision);
  }
  // Rare tokens go first. What they take beyond their due is then spread over all the others.
  std::ranges::stable_sort(used, {}, [&](unsigned token) { return counts[token]; });
  std::uint64_t free = std::uint64_t{1} << shares.precision;
  for (const unsigned token : used) {
    const auto due = std::max<std::uint64_t>(1, (counts[token] * free + total / 2) / total);
    shares.slots[token] = static_cast<std::uint32_t>(due);
    free -= due;
    total -= counts[token];
  }
  return shares;
}

void write_shares(const Shares& shares, ByteWriter& out) {
  out.fixed(static_cast<std::uint8_t>(shares.precision));
  unsigned skipped = 0;
  for (const std::uint32_t slots : shares.slots) {
    if (slots == 0) {
      ++skipped;
      continue;
    }
    out.varint(2 * (slots - 1) + (skipped != 0 ? 1 : 0));
    if (skipped != 0) out.fixed(static_cast<std::uint8_t>(skipped));
    skipped = 0;
  }
}

Shares read_shares(ByteReader& in) {
  Shares shares{in.fixed<std::uint8_t>(), {}};
  if (shares.precision > kMaxPrecision) fail("a table of a forest is too large");
  for (std::uint32_t token = 0, free = 1U << shares.precision; free != 0; ++token) {
    const std::uint64_t entry = in.varint();
    if (entry % 2 != 0) token += in.fixed<std::uint8_t>();
    if (token >= kTokens || entry / 2 >= free) fail("a table of a forest does not add up");
    shares.slots[token] = static_cast<std::uint32_t>(entry / 2 + 1);
    free -= shares.slots[token];
  }
  return shares;
}

}  // namespace firkin::forest
