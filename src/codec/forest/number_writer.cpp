#include <memory>
#include <ranges>

#include "codec/forest/tables.h"

namespace firkin::forest {
namespace {

/// How to code one token of one context. A state is a slot plus the size of its table.
struct Move {
  std::uint32_t first_state = 0;  ///< Where in the list of states the token's rank 0 would be.
  std::uint16_t fewer_below = 0;  ///< A state below this gives up one bit fewer.
  std::uint8_t bits = 0;
  std::uint8_t low_bits = 0;
};

void add_moves(const Shares& shares, std::span<Move> moves, std::vector<std::uint16_t>& states) {
  for (unsigned token = 0; token < kTokens; ++token) {
    const std::uint32_t slots = shares.slots[token];
    if (slots == 0) continue;
    const unsigned bits = shares.precision + 1 - width_of(slots);
    moves[token].first_state = static_cast<std::uint32_t>(states.size()) - slots;
    moves[token].fewer_below = static_cast<std::uint16_t>(slots << bits);
    moves[token].bits = static_cast<std::uint8_t>(bits);
    states.resize(states.size() + slots);
  }
  for_each_slot(shares, [&](std::uint32_t slot, unsigned token, std::uint32_t rank) {
    states[moves[token].first_state + rank] =
        static_cast<std::uint16_t>(slot + (1U << shares.precision));
  });
}

/// Bits that are added at the front, because tANS is last in, first out.
class BackwardBits {
 public:
  explicit BackwardBits(std::span<std::uint64_t> words)
      : end_(words.data() + words.size()), word_(end_) {}

  /// Puts `value`, which has `count` bits, before all the others. `count` is at most 63.
  void prepend(unsigned count, std::uint64_t value) {
    if (count < room_) {
      front_ = front_ << count | value;
      room_ -= count;
      return;
    }
    *--word_ = front_ << room_ | value >> (count - room_);
    front_ = value;
    room_ += 64 - count;
  }

  void write(ByteWriter& out) {
    *--word_ = room_ < 64 ? front_ << room_ : 0;
    const auto bytes = std::as_bytes(std::span(word_, end_));
    out.varint(8 * bytes.size() - room_);
    out.put(bytes.subspan(room_ / 8));
  }

 private:
  std::uint64_t* end_;
  std::uint64_t* word_;
  std::uint64_t front_ = 0;
  unsigned room_ = 64;
};

/// The tables of a block that is being written. A symbol is a row times kTokens, plus a token.
struct Encoder {
  /// Codes `symbols`, and leaves in `states` what a reader starts from.
  [[gnu::noinline]] BackwardBits run(std::span<const std::uint16_t> symbols,
                                     const std::uint64_t* last_low_bits, BackwardBits stream) {
    for (const unsigned symbol : std::views::reverse(symbols)) {
      const Move& move = moves[symbol];
      std::uint32_t& state = states[symbol / kTokens];
      const unsigned count = move.bits - (state < move.fewer_below ? 1 : 0);
      const std::uint32_t rank = state >> count;
      const std::uint64_t state_bits = state - (rank << count);
      state = next_states[move.first_state + rank];
      const std::uint64_t low_bits = *last_low_bits & low_mask(move.low_bits);
      last_low_bits -= move.low_bits != 0 ? 1 : 0;
      if (count + move.low_bits < 64) [[likely]] {
        stream.prepend(count + move.low_bits, low_bits << count | state_bits);
      } else {
        stream.prepend(move.low_bits, low_bits);
        stream.prepend(count, state_bits);
      }
    }
    return stream;
  }

  std::vector<Move> moves;
  std::vector<std::uint16_t> next_states{0};
  std::array<std::uint32_t, kContexts + 1> states{};
};

}  // namespace

std::vector<Context> NumberWriter::drop_zero_contexts() {
  std::array<std::uint8_t, kContexts + 1> nonzero{};
  for (const std::size_t symbol : symbols_) nonzero[symbol / kTokens] |= symbol % kTokens;
  nonzero[kPlainBits] = 1;
  std::vector<Context> used;
  std::array<std::uint16_t, kContexts + 1> drops{};
  for (Context context = 0; context <= kContexts; ++context) {
    drops[context] = static_cast<std::uint16_t>((context - used.size()) * kTokens);
    if (nonzero[context] != 0) used.push_back(context);
  }
  auto kept = symbols_.begin();
  for (const std::size_t symbol : symbols_) {
    *kept = static_cast<std::uint16_t>(symbol - drops[symbol / kTokens]);
    kept += nonzero[symbol / kTokens] != 0 ? 1 : 0;
  }
  symbols_.erase(kept, symbols_.end());
  return used;
}

void NumberWriter::finish(ByteWriter& out) {
  const std::vector<Context> contexts = drop_zero_contexts();
  std::vector<std::uint64_t> counts(contexts.size() * kTokens);
  for (const std::size_t symbol : symbols_) ++counts[symbol];

  Encoder encoder;
  encoder.moves.resize(counts.size());
  std::vector<Shares> tables(contexts.size() - 1);
  for (std::size_t row = 0; row < tables.size(); ++row) {
    tables[row] = share_slots(std::span(counts).subspan(row * kTokens, kTokens));
    const auto moves = std::span(encoder.moves).subspan(row * kTokens, kTokens);
    add_moves(tables[row], moves, encoder.next_states);
    for (unsigned token = 0; has_ranges_[contexts[row]] && token < kTokens; ++token) {
      moves[token].low_bits = static_cast<std::uint8_t>(kRanges[token].low_bits);
    }
    encoder.states[row] = 1U << tables[row].precision;
  }
  for (std::uint8_t count = 0; count < 64; ++count) {
    encoder.moves[tables.size() * kTokens + count].low_bits = count;
  }

  const std::size_t most_words = symbols_.size() * kMaxPrecision / 64 + low_bits_.size() + 1;
  const auto words = std::make_unique_for_overwrite<std::uint64_t[]>(most_words);
  BackwardBits stream =
      encoder.run(symbols_, &low_bits_.back(), BackwardBits({words.get(), most_words}));

  out.varint(tables.size());
  for (std::size_t row = 0; row < tables.size(); ++row) {
    out.fixed(static_cast<std::uint8_t>(contexts[row]));
    write_shares(tables[row], out);
    out.varint(encoder.states[row] - (1U << tables[row].precision));
  }
  stream.write(out);
}

}  // namespace firkin::forest
