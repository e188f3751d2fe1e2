#include <gtest/gtest.h>

#include <random>

#include "instruction_sets.h"
#include "predict/products.h"
#include "predict/trees/engine.h"

namespace firkin::predict {
namespace {

constexpr std::size_t kFeatures = 5;

class Engines : public testing::Test {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  double small() { return double(random_() % 41) / 4 - 5; }

  std::vector<double> smalls(std::size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = small();
    return values;
  }

  /// A node is the number of its leaves. A lopsided tree is as deep as that.
  void add_tree(ForestBuilder& builder, std::size_t output, std::size_t width, std::int64_t leaves,
                bool lopsided) {
    builder.add_tree(output, width, leaves, [&](std::int64_t count) {
      if (count == 1) return builder.leaf(smalls(width));
      const std::int64_t left = lopsided ? 1 : 1 + std::int64_t(random_() % (count - 1));
      const auto reading = static_cast<Reading>(random_() % kReadings);
      const std::size_t feature = random_() % kFeatures;
      if (!is_category(reading))
        return builder.split(feature, reading, small(), left, count - left);
      return builder.set_split(feature, reading, {{random_() % 5, true}, {random_() % 5, false}},
                               {random_() % 2 == 0, random_() % 2 == 0}, left, count - left);
    });
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable.
  std::mt19937 random_{1};
};

TEST_F(Engines, TheSieveReachesTheWalkersLeavesOnEveryInstructionSet) {
  for (std::size_t round = 0; round < 12; ++round) {
    const std::size_t outputs = 1 + round % 3, width = round % 2 == 0 ? outputs : 1;
    Ledger ledger(UINT64_MAX);
    ForestBuilder builder(kFeatures, outputs, {.float32_sums = round % 4 == 0}, ledger);
    for (const std::int64_t leaves : {1, 2, 3, 31, 126, 257, round == 0 ? 65536 : 900})
      add_tree(builder, random_() % (outputs - width + 1), width, leaves, leaves == 126);
    const ForestDraft draft = builder.finish();

    const std::size_t count = 1 + random_() % 1100;
    std::vector<double> rows = smalls(count * kFeatures), expected(count * outputs);
    for (double& value : rows) value = random_() % 9 == 0 ? NAN : value;
    make_walker(draft)->add({rows.data(), count, kFeatures}, expected.data());
    const auto sieve = make_sieve(draft);
    for (const auto target : instruction_sets()) {
      hwy::SetSupportedTargetsForTest(target);
      std::vector<double> sums(expected.size());
      sieve->add({rows.data(), count, kFeatures}, sums.data());
      EXPECT_TRUE(sums == expected) << hwy::TargetName(target) << ", round " << round;
    }
  }
}

TEST_F(Engines, ATreeTooDeepForTheSieveIsLeftToTheWalker) {
  for (const std::int64_t leaves : {127, 128}) {
    Ledger ledger(UINT64_MAX);
    ForestBuilder builder(kFeatures, 1, {}, ledger);
    for (int tree = 0; tree < 20; ++tree) add_tree(builder, 0, 1, leaves, true);
    EXPECT_EQ(rows_to_sift(builder.finish()).has_value(), leaves == 127);
  }
}

TEST_F(Engines, ProductsOfAnyShapeAreRightOnEveryInstructionSet) {
  for (int round = 0; round < 100; ++round) {
    const std::size_t rows = random_() % 10, depth = random_() % 6, columns = random_() % 40;
    const bool differences = round % 2 == 0;
    const std::vector<double> left = smalls(rows * depth), right = smalls(depth * columns);
    std::vector<double> expected(rows * columns);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t k = 0; k < depth; ++k) {
        const double a = left[i / columns * depth + k], b = right[k * columns + i % columns];
        expected[i] += differences ? (a - b) * (a - b) : a * b;
      }
    }
    for (const auto target : instruction_sets()) {
      hwy::SetSupportedTargetsForTest(target);
      std::vector<double> out(expected.size(), NAN);
      multiply({left.data(), right.data(), out.data(), rows, depth, columns}, differences);
      EXPECT_EQ(out, expected) << hwy::TargetName(target);
    }
  }
}

}  // namespace
}  // namespace firkin::predict
