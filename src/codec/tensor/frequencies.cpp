#include "codec/tensor/frequencies.h"

#include <algorithm>
#include <numeric>

namespace firkin::tensor {
namespace {

/// kOneBit * log2(1 + i / 256), found a bit at a time by squaring.
constexpr auto kLogFractions = [] {
  std::array<std::uint16_t, 256> table{};
  for (std::uint64_t i = 0; i < table.size(); ++i) {
    std::uint64_t value = (256 + i) << 22;
    for (std::uint32_t bit = kOneBit / 2; bit > 0; bit /= 2) {
      value = value * value >> 30;
      if (value >> 31 == 0) continue;
      value /= 2;
      table[i] += bit;
    }
  }
  return table;
}();

/// kOneBit * log2(value), for a value above zero.
std::uint64_t log2_of(std::uint64_t value) {
  const std::uint64_t whole = std::bit_width(value) - 1;
  return whole * kOneBit + kLogFractions[(value << 8 >> whole) & 255];
}

constexpr std::size_t kBitmapSize = 32;

}  // namespace

Histogram count_bytes(std::span<const std::byte> bytes) {
  // With one table, each increment of a common value would wait for the one before.
  std::array<Histogram, 8> tables{};
  std::size_t i = 0;
  for (; i + 8 <= bytes.size(); i += 8) {
    const auto word = load<std::uint64_t>(&bytes[i]);
    for (std::size_t k = 0; k < 8; ++k) ++tables[k][(word >> 8 * k) & 255];
  }
  Histogram counts{};
  for (const std::byte byte : bytes.subspan(i)) ++counts[static_cast<std::size_t>(byte)];
  for (const Histogram& table : tables) {
    for (std::size_t value = 0; value < 256; ++value) counts[value] += table[value];
  }
  return counts;
}

std::uint32_t bits_per_byte(const Histogram& sample) {
  // A sample looks more orderly than its source, by about 0.72 bits for each value after the first.
  constexpr std::uint64_t kBias = kOneBit * 72 / 100;
  std::uint64_t total = 0;
  std::uint64_t weighted_logs = 0;
  std::uint64_t distinct = 0;
  for (const std::uint32_t count : sample) {
    if (count == 0) continue;
    total += count;
    weighted_logs += count * log2_of(count);
    ++distinct;
  }
  const std::uint64_t bits = total * log2_of(total) - weighted_logs + (distinct - 1) * kBias;
  return std::min<std::uint64_t>(bits / std::max<std::uint64_t>(total, 1), 8 * kOneBit);
}

std::uint32_t bits_of_coincidence(const Histogram& sample) {
  const auto total = std::accumulate(sample.begin(), sample.end(), std::uint64_t{0});
  const auto equal_pairs =
      std::inner_product(sample.begin(), sample.end(), sample.begin(), std::uint64_t{0});
  return log2_of(total * total) - log2_of(equal_pairs);
}

Frequencies Frequencies::fit(const Histogram& counts) {
  const auto total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  Frequencies result;
  auto& of = result.of;
  std::array<std::uint8_t, 256> storage{};
  std::size_t distinct = 0;
  std::uint32_t sum = 0;
  for (std::size_t value = 0; value < 256; ++value) {
    if (counts[value] == 0) continue;
    of[value] =
        std::max<std::uint64_t>(1, (std::uint64_t{counts[value]} * kTotal + total / 2) / total);
    sum += of[value];
    storage[distinct++] = value;
  }
  // Rounding leaves the sum a little off. A step of one changes the coded size in proportion to
  // count / (frequency +- 1/2), so each step goes where that is best.
  const auto used = std::span(storage).first(distinct);
  for (; sum < kTotal; ++sum) {
    ++of[*std::ranges::max_element(used, [&](std::uint8_t a, std::uint8_t b) {
      return std::uint64_t{counts[a]} * (2 * of[b] + 1) <
             std::uint64_t{counts[b]} * (2 * of[a] + 1);
    })];
  }
  for (; sum > kTotal; --sum) {
    --of[*std::ranges::min_element(used, [&](std::uint8_t a, std::uint8_t b) {
      if (of[a] == 1 || of[b] == 1) return of[a] > of[b];
      return std::uint64_t{counts[a]} * (2 * of[b] - 1) <
             std::uint64_t{counts[b]} * (2 * of[a] - 1);
    })];
  }
  return result;
}

Frequencies Frequencies::read(ByteReader& in) {
  const auto bitmap = in.take(kBitmapSize);
  Frequencies result;
  std::uint64_t sum = 0;
  for (std::size_t value = 0; value < 256; ++value) {
    if ((static_cast<unsigned>(bitmap[value / 8]) >> value % 8 & 1) == 0) continue;
    const std::uint64_t frequency = in.varint();
    if (frequency == 0 || frequency >= kTotal)
      throw_malformed("a byte has an impossible frequency");
    result.of[value] = frequency;
    sum += frequency;
  }
  if (sum != kTotal) throw_malformed("the frequencies of a plane's bytes do not add up");
  return result;
}

void Frequencies::write(ByteWriter& out) const {
  std::array<std::byte, kBitmapSize> bitmap{};
  for (std::size_t value = 0; value < 256; ++value) {
    if (of[value] != 0) bitmap[value / 8] |= std::byte{1} << value % 8;
  }
  out.put(bitmap);
  for (const std::uint32_t frequency : of) {
    if (frequency != 0) out.varint(frequency);
  }
}

}  // namespace firkin::tensor
