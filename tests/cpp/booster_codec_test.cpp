#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "codec/boosters/boosters.h"
#include "codec/boosters/streams.h"
#include "codec/boosters/xgboost_format.h"
#include "instruction_sets.h"
#include "models/boosters/common.h"
#include "models/boosters/number_scan.h"

namespace firkin {
namespace {

using Random = std::mt19937_64;
using Words = std::vector<std::uint32_t>;

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable.
Random seeded() { return Random(5); }

void put_array(ByteWriter& out, std::string_view key, char type, const Words& words) {
  out.put(as_bytes(fmt::format("{}[${}#L", key, type)));
  out.fixed(__builtin_bswap64(words.size()));
  for (const std::uint32_t word : words) {
    type == 'U' ? out.fixed<std::uint8_t>(word) : out.fixed(__builtin_bswap32(word));
  }
}

/// The arrays of trees that were grown in any order, with the relations that XGBoost's have.
std::string xgboost_trees(Random& random, int trees) {
  ByteWriter out;
  for (int tree = 0; tree < trees; ++tree) {
    const std::size_t size = 1 + 2 * (random() % 40);
    Words left(size, boosters::kNoChild);
    Words right = left;
    Words parents(size, boosters::kNoParent);
    for (std::uint32_t next = 1; next < size;) {
      const std::size_t node = random() % next;
      if (left[node] != boosters::kNoChild) continue;
      parents[next] = parents[next + 1] = node;
      left[node] = next++;
      right[node] = next++;
    }
    Words weights(size);
    Words gains(size);
    Words features(size);
    Words conditions(size);
    Words hessians(size);
    for (std::size_t node = size; node-- > 0;) {
      weights[node] = random();
      conditions[node] = weights[node] + tree % 2;
      hessians[node] = 0x40000000 + random() % (1 << 25);
      if (left[node] == boosters::kNoChild) continue;
      gains[node] = random();
      features[node] = random() % 9;
      conditions[node] = 0x3f000000 + 77777 * (random() % 50);
      hessians[node] = boosters::predicted_sum(hessians[left[node]], hessians[right[node]]);
    }
    Words leaf_weights;
    for (std::size_t node = 0; node < size; ++node) {
      if (left[node] == boosters::kNoChild) leaf_weights.push_back(weights[node]);
    }
    put_array(out, "base_weights", 'd', weights);
    put_array(out, "categories", 'l', Words(tree % 3, 7));
    put_array(out, "default_left", 'U', Words(size, tree % 2));
    if (tree % 3 == 2) put_array(out, "leaf_weights", 'd', leaf_weights);
    put_array(out, "left_children", 'l', left);
    put_array(out, "loss_changes", 'd', gains);
    put_array(out, "parents", 'l', parents);
    put_array(out, "right_children", 'l', right);
    put_array(out, "split_conditions", 'd', conditions);
    put_array(out, "split_indices", 'l', features);
    put_array(out, "sum_hessian", 'd', hessians);
  }
  return out.release();
}

std::string lightgbm_trees(Random& random, int trees) {
  std::string text;
  const auto line = [&](std::string_view key, const auto& word) {
    text += fmt::format("{}={}", key, word());
    for (std::size_t count = random() % 150; count > 0; --count) text += " " + word();
    text += '\n';
  };
  const auto real = [&] { return static_cast<double>(random() % 1'000'003) / 7001 - 30; };
  for (int tree = 0; tree < trees; ++tree) {
    text += fmt::format("Tree={}\n", tree);
    line("split_feature", [&] { return std::to_string(random() % 12); });
    line("split_gain", [&] { return fmt::format("{:g}", real()); });
    line("threshold",
         [&] { return fmt::format("{:.17g}", 0.1 * static_cast<int>(random() % 40)); });
    line("leaf_value", [&] { return fmt::format("{:.17g}", real() * 1e-5); });
    line("leaf_coeff", [&] { return std::string(random() % 2 == 0 ? "" : "-inf"); });
  }
  return text;
}

void damage(std::string& bytes, Random& random) {
  if (bytes.empty()) return bytes.push_back(static_cast<char>(random()));
  const std::size_t at = random() % bytes.size();
  constexpr std::string_view kTelling = "# \n.-0e[$";
  switch (random() % 5) {
    case 0:
      bytes.erase(at, 1 + random() % 8);
      return;
    case 1:
      bytes.insert(at, bytes.substr(random() % bytes.size(), 1 + random() % 40));
      return;
    case 2:
      bytes[at] = kTelling[random() % kTelling.size()];
      return;
    case 3:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      return;
    default:
      bytes[at] = static_cast<char>(random());
  }
}

struct Library {
  Codec codec;
  std::string (*trees)(Random&, int);
  std::optional<std::string> (*encode)(std::span<const std::byte>);
};

class BoosterCodec : public testing::TestWithParam<Library> {
 protected:
  static std::string encode(std::string_view blob) {
    return GetParam().encode(as_bytes(blob)).value_or("declined");
  }

  /// Both sides get blocks of exactly their size, so that a sanitizer sees any step outside.
  static std::string decode(std::string_view stored, std::size_t size) {
    const std::vector<char> in(stored.begin(), stored.end());
    std::vector<std::byte> out(size, std::byte{0xa5});
    decode_chunk(GetParam().codec, std::as_bytes(std::span(in)), out);
    return std::string(as_text(out));
  }

  /// Stores every stream raw, since damage to a compressed one would not get past zstd.
  static std::string with_damaged_stream(std::string_view stored, Random& random) {
    const bool is_text = GetParam().codec == Codec::Lightgbm;
    ByteReader in(as_bytes(stored), "the test's chunk");
    ByteWriter out;
    std::size_t budget = SIZE_MAX;
    std::size_t count = is_text ? 1 : std::size_t{boosters::kColumnCount};
    for (std::size_t index = 0; index < count; ++index) {
      std::string stream(as_text(boosters::read_stream(in, budget).bytes));
      if (!stream.empty() && random() % 12 == 0) damage(stream, random);
      out.varint(stream.size());
      if (!stream.empty()) {
        out.fixed(static_cast<std::uint8_t>(Codec::Raw));
        boosters::put_literal(out, stream);
      }
      if (is_text && index == 0) {
        const auto columns = in.fixed<std::uint8_t>();
        out.fixed(columns);
        count += std::size_t{2} * columns;
      }
    }
    out.put(in.take(in.remaining()));
    return out.release();
  }

  Random random_ = seeded();
};

TEST_P(BoosterCodec, TreesComeBackFromUnderHalfTheirSize) {
  const std::string blob = GetParam().trees(random_, 200);
  const std::string stored = encode(blob);
  EXPECT_LT(stored.size(), blob.size() / 2);
  EXPECT_TRUE(decode(stored, blob.size()) == blob);
}

TEST_P(BoosterCodec, EveryInstructionSetGivesTheSameBytes) {
  const std::string blob = GetParam().trees(random_, 30);
  const std::string stored = encode(blob);
  for (const auto target : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(encode(blob) == stored) << hwy::TargetName(target);
    EXPECT_TRUE(decode(stored, blob.size()) == blob) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(BoosterCodec, AnyPieceOfADamagedBlobComesBack) {
  for (int round = 0; round < 500; ++round) {
    std::string blob = GetParam().trees(random_, 3);
    for (int count = round % 20; count > 0; --count) damage(blob, random_);
    blob.erase(0, random_() % (blob.size() / 2));
    blob.resize(1 + random_() % blob.size());
    ASSERT_TRUE(decode(encode(blob), blob.size()) == blob) << round;
  }
}

TEST_P(BoosterCodec, RefusesTheWrongSizeAndAChunkThatIsCutOrExtended) {
  const std::string blob = GetParam().trees(random_, 2);
  const std::string stored = encode(blob);
  for (const std::size_t size : {std::size_t{0}, blob.size() - 1, blob.size() + 1})
    EXPECT_THROW(decode(stored, size), CorruptFileError);
  EXPECT_THROW(decode(stored + std::string(5, '\0'), blob.size()), CorruptFileError);
  for (std::size_t size = 0; size < stored.size(); ++size)
    EXPECT_THROW(decode(stored.substr(0, size), blob.size()), CorruptFileError) << size;
}

TEST_P(BoosterCodec, ADamagedChunkFillsItsOutputOrIsRefused) {
  constexpr int kRounds = 4000;
  int refused = 0;
  std::string blob;
  std::string stored;
  for (int round = 0; round < kRounds; ++round) {
    if (round % 100 == 0) {
      blob = GetParam().trees(random_, 3);
      stored = encode(blob);
    }
    std::string damaged = with_damaged_stream(stored, random_);
    if (round % 4 == 0) damage(damaged = stored, random_);
    try {
      const std::string first = decode(damaged, blob.size());
      // A byte that was not written would differ.
      std::vector<std::byte> second(blob.size());
      decode_chunk(GetParam().codec, as_bytes(damaged), second);
      ASSERT_TRUE(first == as_text(second)) << round;
    } catch (const CorruptFileError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(Xgboost, BoosterCodec,
                         testing::Values(Library{Codec::Xgboost, xgboost_trees, encode_xgboost}));
INSTANTIATE_TEST_SUITE_P(Lightgbm, BoosterCodec,
                         testing::Values(Library{Codec::Lightgbm, lightgbm_trees,
                                                 encode_lightgbm}));

TEST(LightgbmCodec, ReadsTheExampleInTheSpecification) {
  using namespace std::string_view_literals;
  const auto stored =
      "\x07\x00\x07\x02v=\x00\x03\x01\n"
      "\x01"
      "\x09\x00\x09"
      "0 -1#.## "
      "\x06\x00\x06\x01\x00\x00\x00\x01\x00"
      "\xea\xdc\x08\x00\x00"sv;
  std::string text(18, '?');
  decode_lightgbm(as_bytes(stored), std::as_writable_bytes(std::span(text)));
  EXPECT_EQ(text, "v=-12.34 0 -15.67\n");
}

TEST(LightgbmCodec, DeclinesMoreFormsThanItCanNumber) {
  std::string text = "threshold=";
  for (int word = 0; word < 70'000; ++word) text += fmt::format("x{} ", word);
  EXPECT_FALSE(encode_lightgbm(as_bytes(text)));
}

TEST(SmallIntegers, AreReadAsTheStandardLibraryReadsThem) {
  Random random = seeded();
  const auto targets = instruction_sets();
  for (int round = 0; round < 6000; ++round) {
    std::string text;
    for (std::size_t count = 3 + random() % 60; count > 0; --count)
      text += fmt::format("{} ", (static_cast<int>(random() % 19999) - 9999) >> random() % 14);
    text.pop_back();
    const bool is_damaged = round % 2 == 1;
    if (is_damaged) damage(text, random);

    std::vector<std::optional<std::int32_t>> expected;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(' ', start), text.size());
      if (end > start)
        expected.push_back(parse_number<std::int32_t>(text.substr(start, end - start)));
    }
    const std::vector<char> exact(text.begin(), text.end());
    std::vector<std::int32_t> numbers(expected.size());
    std::vector<std::int32_t> too_many(expected.size() + 1);
    hwy::SetSupportedTargetsForTest(targets[random() % targets.size()]);
    const bool was_read = read_small_integers({exact.data(), exact.size()}, numbers);
    EXPECT_FALSE(read_small_integers(text, too_many));
    EXPECT_FALSE(read_small_integers(text, std::span(too_many).first(expected.size() / 2)));
    hwy::SetSupportedTargetsForTest(0);
    ASSERT_TRUE(was_read ? std::ranges::equal(numbers, expected) : is_damaged) << text;
  }
}

}  // namespace
}  // namespace firkin
