#include "codec/tensor/sample.h"

#include <algorithm>

#include "codec/tensor/planes.h"
#include "codec/tensor/steps.h"

namespace firkin::tensor {
namespace {

constexpr std::size_t kSampleSize = 2048;

constexpr std::uint64_t mix(std::uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return value ^ value >> 32;
}

/// Calls `visit(i, place)` for up to `most` different places below `count`, and returns how many.
/// There is one in each equal stretch, at an uneven offset, so that no period in the data is
/// missed.
template <class Visit>
std::size_t for_each_place(std::size_t count, std::size_t most, Visit visit) {
  const std::size_t taken = std::min(count, most);
  const std::size_t stretch = (count << 16) / taken;
  for (std::size_t i = 0; i < taken; ++i)
    visit(i, (i * stretch >> 16) + ((mix(mix(i)) >> 32) * (stretch >> 16) >> 32));
  return taken;
}

/// What an element of the sample costs, with planes of noise left as they are.
std::uint32_t element_bits(std::span<const std::byte> sample, std::size_t width, bool exponent) {
  std::array<std::byte, 8 * kSampleSize> planes;
  split_planes(sample, width, exponent, planes.data());
  const std::size_t count = sample.size() / width;
  std::uint32_t total = 0;
  for (std::size_t k = 0; k < width; ++k) {
    const std::uint32_t bits = bits_per_byte(count_bytes({&planes[k * count], count}));
    total += bits < kNoiseBits ? bits : 8 * kOneBit;
  }
  return total;
}

}  // namespace

Histogram sample_bytes(std::span<const std::byte> bytes) {
  Histogram counts{};
  for_each_place(bytes.size(), kSampleSize, [&](std::size_t /*i*/, std::size_t place) {
    ++counts[static_cast<std::size_t>(bytes[place])];
  });
  return counts;
}

Forecast choose_filter(std::span<const std::byte> words, std::size_t width) {
  if (words.size() < 2 * width) return {};
  std::array<std::byte, 8 * kSampleSize> values;
  std::array<std::byte, 8 * kSampleSize> differences;
  const std::size_t size =
      width * with_word(width, [&]<class Word>(Word) {
        const auto take = [&](std::size_t i, std::size_t place) {
          const auto before = load<Word>(&words[place * sizeof(Word)]);
          const auto word = load<Word>(&words[(place + 1) * sizeof(Word)]);
          store(&values[i * sizeof(Word)], word);
          store(&differences[i * sizeof(Word)], static_cast<Word>(word - before));
        };
        return for_each_place(words.size() / width - 1, kSampleSize, take);
      });

  Forecast best{Filter::None, element_bits({values.data(), size}, width, false)};
  const auto consider = [&](Filter filter, std::uint32_t bits) {
    if (bits < best.bits) best = {filter, bits};
  };
  if (applies(Filter::Exponent, width))
    consider(Filter::Exponent, element_bits({values.data(), size}, width, true));
  for (const auto& [filter, sample] :
       {std::pair(Filter::Offset, std::span(values).first(size)),
        std::pair(Filter::Delta, std::span(differences).first(size))}) {
    count_steps(sample, width, Filter::Offset, sample.data());
    const std::uint32_t bits = element_bits(sample, width, false);
    // These cost another pass over the chunk, to save and to load.
    consider(filter, bits + bits / 32 + 1);
  }
  best.bits /= width;
  return best;
}

bool has_repeats(std::span<const std::byte> bytes, std::size_t width, std::uint32_t bits) {
  // If all of a chunk occurs twice, a dozen or more pairs of these places are still twins.
  constexpr std::size_t kPlaces = 4096;
  // A run is long enough to hold 36 bits, so that chance alone makes no twins.
  const std::size_t length = std::clamp<std::size_t>(36 * kOneBit / (bits + 1) + 1, 5, 256);
  const std::size_t spare = (8 - length % 8) % 8;
  if (bytes.size() < length + spare + width) return false;

  std::array<std::uint32_t, 2 * kPlaces> seen{};  // Hashes, whose low bit says "more than once".
  std::size_t recurring = 0;
  std::size_t twins = 0;
  const auto visit = [&](std::size_t /*i*/, std::size_t place) {
    const std::byte* run = &bytes[place * width];
    std::uint64_t hash = 1;
    std::size_t at = 0;
    for (; at + 8 < length; at += 8) hash = mix(hash ^ load<std::uint64_t>(run + at));
    hash = mix(mix(hash ^ load<std::uint64_t>(run + at) << 8 * spare));
    std::uint32_t& entry = seen[(hash >> 32) % seen.size()];
    const auto tag = static_cast<std::uint32_t>(hash << 1);
    if ((entry & ~1U) != tag) {
      entry = tag;
      return;
    }
    ++twins;
    if (entry == tag) ++recurring;
    entry |= 1;
  };
  const std::size_t taken = for_each_place((bytes.size() - length - spare) / width, kPlaces, visit);
  // One run that recurs, such as zeros, matters only if there is a fair amount of it.
  return recurring >= 3 || twins > taken / 128;
}

}  // namespace firkin::tensor
