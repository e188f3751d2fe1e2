#pragma once
#include <array>
#include <vector>

#include "graph/byte_io.h"

// The forest codec's entropy coder. A number is split into a token, which is coded by tANS with a
// fixed table for each context, and low bits, which are stored as they are. zstd's public interface
// cannot do this job: it spends a bit or more on a symbol, and most here are worth far less.

namespace firkin::forest {

/// throw_malformed, kept out of line so that the loops which call it stay small.
[[noreturn, gnu::noinline, gnu::cold]] void fail(const char* why);

/// Selects the table that a token is coded with.
using Context = unsigned;
inline constexpr Context kContexts = 128;
inline constexpr unsigned kTokens = 256;

constexpr std::uint64_t low_mask(unsigned count) { return (std::uint64_t{1} << count) - 1; }
constexpr unsigned width_of(std::uint64_t value) {
  return static_cast<unsigned>(std::bit_width(value));
}

/// Numbers below this are their own token. Above it, four tokens share each power of two.
inline constexpr unsigned kFirstRangeToken = 16;

/// The numbers that one token stands for.
struct Range {
  std::uint64_t first;
  std::uint32_t mask;  ///< Of the low bits, if there are at most 32.
  std::uint32_t low_bits;
};

inline constexpr std::array<Range, kTokens> kRanges = [] {
  std::array<Range, kTokens> ranges{};
  for (unsigned token = 0; token < kFirstRangeToken; ++token) ranges[token] = {token, 0, 0};
  for (unsigned token = kFirstRangeToken; token < kTokens; ++token) {
    const unsigned low_bits = token / 4 - 2;
    ranges[token] = {std::uint64_t{4 + token % 4} << low_bits,
                     static_cast<std::uint32_t>(low_mask(low_bits)), low_bits};
  }
  return ranges;
}();

/// Gathers a block of numbers. Members return what they are given, and NumberReader's ignore it, so
/// that one function can describe both directions. A context holds tokens or numbers, not both.
class NumberWriter {
 public:
  void reserve(std::size_t tokens) { symbols_.reserve(tokens); }

  unsigned token(Context context, unsigned value) {
    const auto symbol = static_cast<std::uint16_t>(context * kTokens + value);
    symbols_.push_back(symbol);
    return value;
  }

  std::uint64_t number(Context context, std::uint64_t value) {
    if (value < kFirstRangeToken) return token(context, static_cast<unsigned>(value));
    const unsigned low_bits = width_of(value) - 3;
    token(context, 4 * low_bits + 4 + static_cast<unsigned>(value >> low_bits));
    has_ranges_[context] = true;
    low_bits_.push_back(value);
    return value;
  }

  /// Stores the lowest `count` bits of `value`, at most 63.
  std::uint64_t bits(unsigned count, std::uint64_t value) {
    if (count == 0) return value;
    token(kPlainBits, count);
    low_bits_.push_back(value);
    return value;
  }

  static bool only_zeros(Context /*first*/, Context /*count*/ = 1) { return false; }

  void finish(ByteWriter& out);

 private:
  /// Stands in `symbols_` for bits that have no token.
  static constexpr Context kPlainBits = kContexts;

  /// Drops the symbols of contexts that hold only zeros, and renumbers the others from zero up.
  /// Returns what they were; the last is kPlainBits.
  std::vector<Context> drop_zero_contexts();

  std::vector<std::uint16_t> symbols_;
  std::vector<std::uint64_t> low_bits_{0};  ///< The first is a filler.
  std::array<bool, kContexts> has_ranges_{};
};

/// Reads an untrusted block of numbers. Past its end, it soon throws CorruptFileError.
class NumberReader {
 public:
  /// Takes one block from `in`. Its tables must be in proportion to `chunk_size`.
  NumberReader(ByteReader& in, std::size_t chunk_size);

  unsigned token(Context context, unsigned /*written*/ = 0) {
    const Slot& slot = slots_[states_[context]];
    states_[context] = slot.next + (static_cast<std::uint32_t>(peek()) & slot.mask);
    next_bit_ += slot.bits;
    return slot.token;
  }

  std::uint64_t number(Context context, std::uint64_t /*written*/ = 0) {
    const Slot& slot = slots_[states_[context]];
    const Range& range = kRanges[slot.token];
    const std::uint64_t window = peek();
    states_[context] = slot.next + (static_cast<std::uint32_t>(window) & slot.mask);
    if (range.low_bits > 32) [[unlikely]] {
      next_bit_ += slot.bits;
      return range.first + bits(range.low_bits);
    }
    next_bit_ += slot.bits + range.low_bits;
    return range.first + ((window >> slot.bits) & range.mask);
  }

  /// `count` is at most 63.
  std::uint64_t bits(unsigned count, std::uint64_t /*written*/ = 0) {
    std::uint64_t value = peek();
    if (count > 56) [[unlikely]] {
      value |= load<std::uint64_t>(bytes_.data() + next_bit_ / 8 + 1) << (8 - next_bit_ % 8);
    }
    next_bit_ += count;
    return value & low_mask(count);
  }

  /// Whether `count` contexts from `first` on have no table. They give zeros, for nothing.
  bool only_zeros(Context first, Context count = 1) const {
    std::uint32_t any = 0;
    for (Context i = 0; i < count; ++i) any |= states_[first + i];
    return any == 0;
  }

  /// Throws unless exactly what was written has been read.
  void expect_end() const;

 private:
  /// A state of a context: its token, and how the next state is found.
  struct Slot {
    std::uint32_t next;
    std::uint16_t mask;
    std::uint8_t bits;
    std::uint8_t token;
  };

  /// At least the next 57 bits.
  std::uint64_t peek() const {
    if (next_bit_ > end_bit_) [[unlikely]] {
      fail("a forest has fewer numbers than it needs");
    }
    return load<std::uint64_t>(bytes_.data() + next_bit_ / 8) >> (next_bit_ % 8);
  }

  /// Returns the first state.
  std::uint32_t read_table(ByteReader& in);

  /// Each context has a state of its own, so a token seldom waits for the one before it.
  std::array<std::uint32_t, kContexts> states_{};
  std::vector<Slot> slots_{Slot{}};  ///< The first serves every context without a table.
  std::vector<std::byte> bytes_;     ///< Padded, so that `peek` can load past the end.
  std::size_t next_bit_ = 0;
  std::size_t end_bit_ = 0;
};

}  // namespace firkin::forest
