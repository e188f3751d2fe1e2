#include <algorithm>
#include <array>

#include "codec/boosters/boosters.h"
#include "codec/boosters/lightgbm_forms.h"
#include "codec/boosters/streams.h"

namespace firkin {
namespace boosters {
namespace {

static_assert(kStreamPadding >= kWordRoom);

/// Three digits as text, and a fourth byte that is set for ten bits that are not below 1000.
constexpr auto kGroups = [] {
  std::array<std::uint32_t, 1024> groups{};
  for (std::uint32_t n = 0; n < groups.size(); ++n)
    groups[n] = n < 1000 ? 0x303030 + (n / 100 | n / 10 % 10 << 8 | n % 10 << 16) : 1 << 24;
  return groups;
}();

/// Unpacks the digits a few at a time, so that they stay in the nearest cache.
class Digits {
 public:
  static constexpr std::size_t kMostAtOnce = 2048;

  explicit Digits(std::span<const std::byte> packed) : packed_(packed, kSubject) {}

  /// The next `count` digits, if there are so many. Anything may follow the last.
  const std::byte* peek(std::size_t count) {
    if (end_ - next_ < count) refill();
    return &window_[next_];
  }

  void skip(std::size_t count) {
    if (count > end_ - next_) throw_malformed("a booster's text runs out of digits");
    next_ += count;
  }

  void expect_end() const {
    packed_.expect_end();
    if (end_ - next_ >= kBlockDigits) throw_malformed("a booster's text has digits left over");
  }

 private:
  static constexpr std::size_t kWindow = 4 * kMostAtOnce;

  void refill() {
    std::memmove(window_.data(), &window_[next_], end_ - next_);
    end_ -= next_;
    next_ = 0;
    const std::size_t blocks =
        std::min((kWindow - end_) / kBlockDigits, packed_.remaining() / kBlockBytes);
    const std::byte* from = packed_.take(blocks * kBlockBytes).data();
    std::byte* to = &window_[end_];
    std::uint32_t seen = 0;
    for (std::size_t block = 0; block < blocks; ++block, from += kBlockBytes, to += kBlockDigits) {
      const auto low = load<std::uint32_t>(from);
      const std::uint32_t first = kGroups[low & 1023];
      const std::uint32_t second = kGroups[low >> 10 & 1023];
      const std::uint32_t third = kGroups[low >> 20 & 1023];
      const std::uint32_t fourth = kGroups[load<std::uint16_t>(from + 3) >> 6];
      seen |= first | second | third | fourth;
      store(to, first);
      store(to + 3, second);
      store(to + 6, third);
      store(to + 9, fourth);
    }
    if (seen >> 24 != 0) throw_malformed("a booster's text has an impossible digit");
    end_ += blocks * kBlockDigits;
  }

  ByteReader packed_;
  std::array<std::byte, kWindow + kMostAtOnce> window_{};
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

/// The words of one field, such as the thresholds of all trees.
class WordColumn {
 public:
  WordColumn(ByteReader& in, std::size_t& budget)
      : forms_(as_text(read_stream(in, budget).bytes)),
        id_memory_(read_stream(in, budget)),
        ids_(id_memory_.bytes, kSubject) {}

  /// Writes `count` words, with a space between each and the next.
  void write(std::uint64_t count, Digits& digits, Output& out) {
    constexpr std::size_t kBatch = Digits::kMostAtOnce / kWordRoom;
    if (count == 0) throw_malformed("a booster's text has a list of no words");
    while (count > 0) {
      const std::size_t batch = std::min<std::uint64_t>(count, kBatch);
      count -= batch;
      // Only near the end of the chunk is there no room to spill into.
      std::array<std::byte, kBatch * kWordRoom> spare;
      const bool is_direct = out.remaining() >= batch * kWordRoom;
      std::byte* const start = is_direct ? out.take(0) : spare.data();
      const std::byte* const first_digit = digits.peek(batch * kWordRoom);
      const Forms::Cursors end = forms_.write(ids_.take(2 * batch), {first_digit, start});
      digits.skip(end.digits - first_digit);
      const std::size_t size = end.out - start - (count == 0 ? 1 : 0);
      std::byte* const place = out.take(size);
      if (!is_direct) std::memcpy(place, start, size);
    }
  }

  void expect_end() const { ids_.expect_end(); }

 private:
  Forms forms_;
  Memory id_memory_;
  ByteReader ids_;
};

}  // namespace
}  // namespace boosters

void decode_lightgbm(std::span<const std::byte> stored, std::span<std::byte> out) {
  using namespace boosters;
  Output output(out);
  ByteReader in(stored, kSubject);
  std::size_t budget = stream_budget(out.size());
  const Memory script_memory = read_stream(in, budget);
  const std::size_t column_count = in.fixed<std::uint8_t>();
  if (column_count > kMostColumns) throw_malformed("a booster's text has too many columns");
  std::vector<WordColumn> columns;
  columns.reserve(column_count);
  while (columns.size() < column_count) columns.emplace_back(in, budget);
  Digits digits(in.take(in.remaining()));

  ByteReader script(script_memory.bytes, kSubject);
  while (output.copy_literal(script)) {
    const std::size_t column = script.fixed<std::uint8_t>();
    if (column >= columns.size()) throw_malformed("a booster's text has an unknown column");
    columns[column].write(script.varint(), digits, output);
  }
  output.expect_full();
  digits.expect_end();
  for (const WordColumn& column : columns) column.expect_end();
}

}  // namespace firkin
