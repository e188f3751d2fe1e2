#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "codec/tensor/rans.h"
#include "codec/tensor/tensor.h"

namespace firkin {
namespace {

using Bytes = std::vector<std::byte>;
using Family = ElementLayout::Family;

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable.
std::mt19937_64 seeded() { return std::mt19937_64(1); }

Bytes bytes_of(std::initializer_list<int> values) {
  Bytes bytes;
  for (const int value : values) bytes.push_back(static_cast<std::byte>(value));
  return bytes;
}

struct Sample {
  ElementLayout layout;
  Bytes bytes;
};

/// Between them, these use every width, filter and plane coding.
std::vector<Sample> samples(std::size_t count) {
  auto random = seeded();
  std::vector<Sample> made;
  const auto add = [&](std::uint16_t word, std::uint16_t record, auto element) {
    const std::size_t width = std::max(word, record);
    // The extra bytes are part of an element, as where a chunk ends inside one.
    Bytes bytes(count * width + width / 2, std::byte{7});
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t value = element(i);
      std::memcpy(&bytes[i * width], &value, std::min(width, sizeof value));
    }
    made.push_back({{Family::Other, word, record}, std::move(bytes)});
  };
  const auto weight = [&] {
    return static_cast<float>(static_cast<std::int32_t>(random())) / 1e10F;
  };
  std::uint64_t sum = 0;
  add(4, 0, [&](std::size_t) { return std::bit_cast<std::uint32_t>(weight()); });
  add(2, 0, [&](std::size_t) { return std::bit_cast<std::uint32_t>(weight()) >> 16; });
  add(8, 0, [&](std::size_t) { return std::bit_cast<std::uint64_t>(double{weight()}); });
  add(1, 0, [&](std::size_t) { return random() % 5; });
  add(1, 0, [&](std::size_t) { return sum += random() % 3; });
  add(2, 0, [&](std::size_t) { return random() % 100 - 50; });
  add(4, 0, [&](std::size_t) { return sum += random() % 50; });
  add(8, 0, [&](std::size_t) { return sum += random() % 60 * 1'000'000'000; });
  add(8, 0, [&](std::size_t i) { return i % 37 * 0x0301 | random() << 56; });
  add(0, 11, [&](std::size_t) { return random() & 0x0f00ff0103; });
  return made;
}

struct Stored {
  Codec codec;
  Bytes bytes;
  bool operator==(const Stored&) const = default;
};

Stored encode(const Sample& sample, Compression compression = Compression::Auto) {
  Scratch scratch;
  const auto chunk =
      encode_chunk(sample.bytes, tensor_encoder(sample.layout), compression, scratch);
  return {chunk.codec, {chunk.bytes.begin(), chunk.bytes.end()}};
}

Bytes decode(const Stored& stored, std::size_t size, std::byte before = {}) {
  Bytes out(size, before);
  decode_chunk(stored.codec, stored.bytes, out);
  return out;
}

template <class Visit>
void for_each_instruction_set(Visit visit) {
  // Highway builds one of two scalar fallbacks, and does not always list it.
  auto targets = hwy::SupportedAndGeneratedTargets();
  targets.push_back(HWY_EMU128 | HWY_SCALAR);
  for (const std::int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    visit();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(TensorCodec, EveryInstructionSetWritesAndReadsTheSameBytes) {
  for (const Sample& sample : samples(20'011)) {
    const Stored expected = encode(sample);
    EXPECT_EQ(expected.codec, Codec::Tensor);
    for_each_instruction_set([&] {
      EXPECT_TRUE(encode(sample) == expected);
      EXPECT_TRUE(decode(expected, sample.bytes.size()) == sample.bytes);
    });
  }
}

TEST(TensorCodec, EveryShortLengthComesBackAndMaxIsNoLarger) {
  for (std::size_t count = 1; count < 70; ++count) {
    for (const Sample& sample : samples(count)) {
      const Stored usual = encode(sample);
      const Stored harder = encode(sample, Compression::Max);
      ASSERT_EQ(decode(usual, sample.bytes.size()), sample.bytes);
      ASSERT_EQ(decode(harder, sample.bytes.size()), sample.bytes);
      ASSERT_LE(harder.bytes.size(), usual.bytes.size());
    }
  }
}

TEST(TensorCodec, NoiseIsLeftRaw) {
  auto random = seeded();
  Bytes noise(100'000);
  for (std::byte& byte : noise) byte = static_cast<std::byte>(random());
  for (const std::uint16_t word : {1, 2, 4, 8}) {
    EXPECT_EQ(encode({{Family::Float, word, 0}, noise}).codec, Codec::Raw);
  }
}

TEST(TensorCodec, TheEntropyCoderTakesAnyDistribution) {
  auto random = seeded();
  for (int round = 0; round < 60; ++round) {
    // From all values alike to one value with a few strays, which strains the frequency table.
    Bytes plane(2 + random() % 12'000);
    const std::uint64_t values = 2 + random() % 255;
    const std::uint64_t rarity = 1U << random() % 13;
    for (std::byte& byte : plane)
      byte = static_cast<std::byte>(random() % rarity == 0 ? random() % values : 0);
    plane.front() = std::byte{0};
    plane.back() = std::byte{255};

    std::set<Bytes> encodings;
    for_each_instruction_set([&] {
      Scratch scratch;
      const auto coded = tensor::rans_encode(plane, tensor::count_bytes(plane), scratch);
      const Bytes exact(coded.begin(), coded.end());
      Bytes decoded(plane.size());
      tensor::rans_decode(exact, decoded);
      EXPECT_TRUE(decoded == plane);
      encodings.insert(exact);
    });
    ASSERT_EQ(encodings.size(), 1U);
  }
}

TEST(TensorCodec, ReadsTheExamplesOfItsSpecification) {
  EXPECT_EQ(decode({Codec::Tensor, bytes_of({2, 1, 0, 0x00, 0x81, 0x40, 1, 0x7f})}, 6),
            bytes_of({0x80, 0x3f, 0xc0, 0xbf, 0xa0, 0x3f}));
  EXPECT_EQ(decode({Codec::Tensor, bytes_of({2, 3, 10, 5, 0xde, 7, 0, 0, 0, 2, 1, 0})}, 6),
            bytes_of({0xe8, 3, 0xf2, 3, 0x06, 4}));

  Bytes coded = bytes_of({1, 0, 2, 0xa4, 1, 0x06});
  coded.resize(coded.size() + 31);
  for (const std::byte byte : bytes_of({0x80, 0x18, 0x80, 0x08})) coded.push_back(byte);
  for (std::size_t lane = 0; lane < 32; ++lane) {
    coded.resize(coded.size() + 4);
    store<std::uint32_t>(&coded[coded.size() - 4], lane == 0   ? 0x20c00
                                                   : lane == 1 ? 0xa800
                                                               : 0x8000);
  }
  EXPECT_EQ(decode({Codec::Tensor, coded}, 2), bytes_of({2, 1}));
}

TEST(TensorCodec, RefusesImpossibleChunks) {
  const std::vector<Bytes> chunks{
      bytes_of({}),
      bytes_of({0, 0}),                             // no width
      bytes_of({5, 0, 1, 2, 3, 4}),                 // wider than the chunk
      bytes_of({1, 4, 1, 0}),                       // an unknown filter
      bytes_of({1, 1, 1, 0}),                       // an exponent in one byte
      bytes_of({3, 2, 0, 1, 1, 0, 1, 0, 1, 0, 0}),  // steps in three bytes
      bytes_of({1, 0, 4, 0}),                       // an unknown coding
      bytes_of({1, 0, 0, 1, 2, 3}),                 // a short plane
      bytes_of({1, 0, 1, 0, 0}),                    // a byte left over
      bytes_of({3, 0, 1, 0, 1, 0, 1, 0}),           // no tail
  };
  for (const Bytes& chunk : chunks)
    EXPECT_THROW(decode({Codec::Tensor, chunk}, 4), CorruptFileError);
  EXPECT_THROW(decode({Codec::Tensor, bytes_of({1, 0, 1, 0})}, (16 << 20) + 1), CorruptFileError);
}

TEST(TensorCodec, DamagedChunksAreRefusedOrFillTheOutput) {
  const char* setting = std::getenv("FIRKIN_MUTATIONS");
  const int rounds = setting != nullptr ? std::stoi(setting) : 60;
  auto random = seeded();
  std::size_t refused = 0;
  for (const Sample& sample : samples(5'003)) {
    const Stored sound = encode(sample);
    for_each_instruction_set([&] {
      for (int round = 0; round < rounds; ++round) {
        Bytes bytes = sound.bytes;
        // The headers and tables are a small part of a chunk, but matter most.
        const std::size_t reach = std::min<std::size_t>(bytes.size(), 4U << random() % 14);
        const std::size_t at = random() % reach;
        if (random() % 8 == 0) bytes.resize(at + 1);
        bytes[random() % 2 == 0 ? at : bytes.size() - 1 - at] ^= std::byte(1 + random() % 255);
        const std::size_t size = random() % 8 == 0 ? 1 + random() % 50'000 : sample.bytes.size();
        const Stored damaged{Codec::Tensor, bytes};
        try {
          const Bytes over_zeros = decode(damaged, size);
          ASSERT_TRUE(over_zeros == decode(damaged, size, std::byte{255}));
        } catch (const CorruptFileError&) {
          ++refused;
        }
      }
    });
  }
  EXPECT_GT(refused, 0U);
}

}  // namespace
}  // namespace firkin
