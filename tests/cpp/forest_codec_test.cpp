#include <gtest/gtest.h>

#include <cfenv>
#include <random>

#include "codec/forest/forest.h"
#include "codec/forest/numbers.h"

// Forests that scikit-learn grew are in test_forest_codec.py. These tests are about what Python
// cannot reach: impossible trees, damaged chunks and the entropy coder on its own.

namespace firkin {
namespace {

using Bytes = std::vector<std::byte>;
using Random = std::mt19937_64;

struct Grown {
  std::uint64_t left = 0;
  std::uint64_t right = 0;
  std::uint32_t depth = 0;
  std::uint32_t samples = 0;
  std::vector<double> sums;
};

/// A random tree in which children follow their parents, either depth first or in pairs.
std::vector<Grown> grow(Random& random, std::uint64_t splits, std::size_t width, bool paired) {
  std::vector<Grown> nodes(1);
  std::vector<std::uint64_t> leaves{0};
  for (; splits != 0; --splits) {
    std::uint64_t& leaf = leaves[random() % leaves.size()];
    nodes[leaf].left = nodes.size();
    nodes[leaf].right = nodes.size() + 1;
    leaf = nodes.size();
    leaves.push_back(nodes.size() + 1);
    nodes.resize(nodes.size() + 2);
  }
  if (!paired) {
    std::vector<Grown> ordered;
    const auto visit = [&](const auto& self, std::uint64_t from) -> std::uint64_t {
      const std::uint64_t to = ordered.size();
      ordered.emplace_back();
      if (nodes[from].left == 0) return to;
      const std::uint64_t left = self(self, nodes[from].left);
      const std::uint64_t right = self(self, nodes[from].right);
      ordered[to].left = left;
      ordered[to].right = right;
      return to;
    };
    visit(visit, 0);
    nodes = ordered;
  }
  for (const Grown& node : nodes) {
    if (node.left != 0) nodes[node.left].depth = nodes[node.right].depth = node.depth + 1;
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (std::size_t i = 0; i < width; ++i) {
      node->sums.push_back(node->left == 0
                               ? static_cast<double>(random() % 3 + (i == 0 ? 1 : 0))
                               : nodes[node->left].sums[i] + nodes[node->right].sums[i]);
      node->samples += static_cast<std::uint32_t>(node->sums.back());
    }
  }
  return nodes;
}

/// The arrays of some trees, laid out as a chunk. Either list of shapes is empty.
struct Forest {
  template <class... Fields>
  void append(Fields... fields) {
    ByteWriter out;
    (out.fixed(fields), ...);
    bytes.insert(bytes.end(), out.bytes().begin(), out.bytes().end());
  }
  void align() { bytes.resize((bytes.size() + 63) / 64 * 64); }

  void add_tree(Random& random, std::uint64_t classes, bool paired) {
    const auto nodes = grow(random, random() % 40, classes, paired);
    const std::uint64_t record_size = TreeShape::kRecordSizes[random() % 3];
    const bool is_wide = record_size == TreeShape::kWideRecord;
    trees.push_back({nodes.size(), 1, classes, record_size});
    align();
    for (const Grown& node : nodes) {
      const double weight = node.samples;
      double squares = 0;
      for (const double sum : node.sums) squares += sum * sum;
      if (node.left == 0) {
        append(std::int64_t{-1}, std::int64_t{-1}, std::int64_t{-2}, -2.0);
      } else {
        append(node.left, node.right, random() % 5, static_cast<double>(random() % 50) / 7);
      }
      const std::uint64_t kind = !is_wide ? 0 : node.left == 0 ? 0xff : random() % 3;
      if (is_wide) append(kind % 0xff != 0 ? random() : 0, 0UL, 0UL, kind == 1 ? random() : 0);
      append(1 - squares / (weight * weight), std::uint64_t{node.samples}, weight);
      if (record_size != TreeShape::kShortRecord) append(kind << 8 | random() % 2);
    }
    align();
    for (const Grown& node : nodes) {
      for (const double sum : node.sums) append(sum / node.samples);
    }
  }

  void add_histogram_tree(Random& random) {
    const auto nodes = grow(random, 10 + random() % 30, 2, false);
    histogram_trees.push_back({nodes.size(), 0.5});
    align();
    for (const Grown& node : nodes) {
      const bool leaf = node.left == 0;
      const auto bin = static_cast<std::uint8_t>(leaf ? 0 : random() % 9);
      append(node.sums[0] / node.samples * (leaf ? 0.5 : 1), node.samples, leaf ? 0 : random() % 5,
             bin / 7.0, std::uint8_t{0}, static_cast<std::uint32_t>(node.left),
             static_cast<std::uint32_t>(node.right), leaf ? -1.0 : node.sums[1] / 3, node.depth,
             std::uint8_t{leaf}, bin, std::uint8_t{0}, std::uint32_t{0});
    }
  }

  std::optional<Bytes> encode() const {
    Scratch scratch;
    const auto stored = trees.empty() ? encode_histogram_trees(bytes, histogram_trees, scratch)
                                      : encode_trees(bytes, trees, scratch);
    if (!stored) return std::nullopt;
    return Bytes(stored->begin(), stored->end());
  }

  /// Decodes over `filler`, which shows through wherever the decoder does not write.
  std::optional<Bytes> decode(const Bytes& stored, std::size_t size, std::byte filler = {}) const {
    Bytes out(size, filler);
    try {
      decode_chunk(trees.empty() ? Codec::HistogramTree : Codec::Tree, stored, out);
    } catch (const CorruptFileError&) {
      return std::nullopt;
    }
    return out;
  }

  Bytes bytes;
  std::vector<TreeShape> trees;
  std::vector<HistogramTreeShape> histogram_trees;
};

Forest random_forest(Random& random) {
  Forest forest;
  const std::uint64_t classes = random() % 4;
  for (int tree = 0; tree < 3; ++tree) {
    if (classes == 0) {
      forest.add_histogram_tree(random);
    } else {
      forest.add_tree(random, classes, random() % 2 == 0);
    }
  }
  return forest;
}

void damage(Random& random, Bytes& bytes) {
  for (std::uint64_t count = 1 + random() % 3; count != 0; --count) {
    std::byte& victim = bytes[random() % bytes.size()];
    victim ^= static_cast<std::byte>(random() % 2 == 0 ? 1U << random() % 8 : random());
  }
}

class ForestCodec : public testing::Test {
 protected:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to test the same cases.
  Random random{1};
};

TEST_F(ForestCodec, NumbersOfEveryWidthAndSkewComeBack) {
  for (const int count : {0, 1, 7, 300, 40'000}) {
    std::vector<std::uint64_t> values;
    forest::NumberWriter writer;
    for (int i = 0; i < count; ++i) {
      const std::uint64_t value = random();
      values.push_back(value >> random() % 64);
      writer.number(0, values.back());
      writer.number(1, values.back() % 5000 == 0 ? UINT64_MAX : 3);
      writer.token(127, values.back() % 256);
      writer.bits(i % 64, values.back());
      writer.number(5, 0);
    }
    ByteWriter out;
    writer.finish(out);
    ByteReader in(out.bytes(), "the test");
    forest::NumberReader reader(in, 1 << 20);
    for (int i = 0; i < count; ++i) {
      const std::uint64_t value = values[i];
      ASSERT_EQ(reader.number(0), value);
      ASSERT_EQ(reader.number(1), value % 5000 == 0 ? UINT64_MAX : 3);
      ASSERT_EQ(reader.token(127), value % 256);
      ASSERT_EQ(reader.bits(i % 64), value & forest::low_mask(i % 64));
      ASSERT_EQ(reader.number(5), 0);
    }
    EXPECT_NO_THROW(reader.expect_end());
  }
}

TEST_F(ForestCodec, TreesComeBackAndFillTheOutput) {
  for (int round = 0; round < 100; ++round) {
    const Forest forest = random_forest(random);
    const auto stored = forest.encode();
    ASSERT_TRUE(stored);
    EXPECT_EQ(forest.decode(*stored, forest.bytes.size(), std::byte{0xa5}), forest.bytes);
  }
}

TEST_F(ForestCodec, ImpossibleTreesComeBackOrAreDeclined) {
  int declined = 0;
  for (int round = 0; round < 400; ++round) {
    Forest forest = random_forest(random);
    damage(random, forest.bytes);
    if (const auto stored = forest.encode()) {
      EXPECT_EQ(forest.decode(*stored, forest.bytes.size()), forest.bytes);
    } else {
      ++declined;
    }
  }
  EXPECT_GT(declined, 50);
  EXPECT_LT(declined, 350);
}

TEST_F(ForestCodec, ShapesThatDoNotMatchTheChunkAreDeclined) {
  Forest forest;
  forest.add_tree(random, 2, false);
  const TreeShape right = forest.trees[0];
  const std::uint64_t size = right.record_size;
  for (const TreeShape wrong :
       {TreeShape{right.nodes + 2, 1, 2, size}, TreeShape{right.nodes, 1, 1, size},
        TreeShape{right.nodes, 0, 2, size}, TreeShape{right.nodes, 1, 2, 72},
        TreeShape{right.nodes, 1ULL << 32, 1ULL << 32, size}}) {
    forest.trees = {wrong};
    EXPECT_FALSE(forest.encode());
  }
}

TEST_F(ForestCodec, ADamagedChunkFillsTheOutputOrIsRefused) {
  int refused = 0;
  for (int round = 0; round < 30; ++round) {
    const Forest forest = random_forest(random);
    const Bytes stored = forest.encode().value();
    for (int attempt = 0; attempt < 100; ++attempt) {
      Bytes damaged = stored;
      damage(random, damaged);
      const auto out = forest.decode(damaged, forest.bytes.size());
      ASSERT_EQ(out, forest.decode(damaged, forest.bytes.size(), std::byte{0xff}));
      refused += out ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST_F(ForestCodec, AChunkOfAnyOtherLengthIsRefused) {
  for (int round = 0; round < 8; ++round) {
    const Forest forest = random_forest(random);
    Bytes stored = forest.encode().value();
    const std::size_t size = forest.bytes.size();
    for (const std::size_t wrong : {std::size_t{0}, size - 8, size + 1, size + 64, 2 * size}) {
      EXPECT_FALSE(forest.decode(stored, wrong));
    }
    stored.emplace_back();
    EXPECT_FALSE(forest.decode(stored, size));
    for (stored.pop_back(); !stored.empty();) {
      stored.pop_back();
      EXPECT_FALSE(forest.decode(stored, size));
    }
  }
}

TEST_F(ForestCodec, TheCallersRoundingModeChangesNothingAndIsKept) {
  Forest forest;
  for (int tree = 0; tree < 3; ++tree) forest.add_tree(random, 3, false);
  const auto stored = forest.encode();
  std::fesetround(FE_UPWARD);
  const auto stored_again = forest.encode();
  const auto out = forest.decode(stored.value(), forest.bytes.size());
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_UPWARD);
  EXPECT_EQ(stored_again, stored);
  EXPECT_EQ(out, forest.bytes);
}

}  // namespace
}  // namespace firkin
