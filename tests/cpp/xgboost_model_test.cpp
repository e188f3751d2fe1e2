#include "models/boosters/xgboost_model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "models/invalid.h"

namespace firkin {
namespace {

using Members = std::map<std::string, std::string>;

template <class T>
std::string big_endian(T value) {
  std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string length(std::uint64_t count) { return "L" + big_endian(count); }
std::string key(const std::string& name) { return length(name.size()) + name; }
std::string text(const std::string& value) { return "S" + key(value); }
std::string integer(std::int8_t value) { return "i" + big_endian(value); }

template <class T>
std::string typed(char marker, const std::vector<T>& values) {
  std::string bytes = std::string("[$") + marker + "#" + length(values.size());
  for (const T value : values) bytes += big_endian(value);
  return bytes;
}

std::string ints(const std::vector<std::int32_t>& values) { return typed('l', values); }
std::string longs(const std::vector<std::int64_t>& values) { return typed('L', values); }
std::string flags(const std::vector<std::uint8_t>& values) { return typed('U', values); }
std::string floats(const std::vector<float>& values) { return typed('d', values); }

std::string array(const std::vector<std::string>& items) {
  std::string bytes = "[#" + length(items.size());
  for (const std::string& item : items) bytes += item;
  return bytes;
}

std::string object(const Members& members) {
  std::string bytes = "{";
  for (const auto& [name, value] : members) bytes += key(name) + value;
  return bytes + "}";
}

/// A tree of `splits` splits on feature 1, in which every left child is a leaf.
Members chain(std::int32_t splits) {
  const std::size_t nodes = 2 * splits + 1;
  std::vector<std::int32_t> left(nodes, -1), right(nodes, -1), parents(nodes, -1);
  for (std::int32_t node = 0; node < 2 * splits; node += 2) {
    left[node] = node + 1;
    right[node] = node + 2;
    parents[node + 1] = parents[node + 2] = node;
  }
  const std::string halves = floats(std::vector<float>(nodes, 0.5F));
  return {{"base_weights", halves},
          {"categories", ints({})},
          {"categories_nodes", ints({})},
          {"categories_segments", longs({})},
          {"categories_sizes", longs({})},
          {"default_left", flags(std::vector<std::uint8_t>(nodes))},
          {"id", integer(0)},
          {"left_children", ints(left)},
          {"loss_changes", halves},
          {"parents", ints(parents)},
          {"right_children", ints(right)},
          {"split_conditions", halves},
          {"split_indices", ints(std::vector<std::int32_t>(nodes, 1))},
          {"split_type", flags(std::vector<std::uint8_t>(nodes))},
          {"sum_hessian", halves},
          {"tree_param", object({{"num_deleted", text("0")},
                                 {"num_feature", text("2")},
                                 {"num_nodes", text(std::to_string(nodes))},
                                 {"size_leaf_vector", text("1")}})}};
}

std::string snapshot(const Members& tree) {
  const std::string version = array({integer(3), integer(2), integer(0)});
  const std::string objective = object({{"name", text("binary:hinge")}});
  const std::string forest = object(
      {{"gbtree_model_param", object({{"num_parallel_tree", text("1")}, {"num_trees", text("1")}})},
       {"iteration_indptr", array({integer(0), integer(1)})},
       {"tree_info", array({integer(0)})},
       {"trees", array({object(tree)})}});
  const std::string model =
      object({{"attributes", object({})},
              {"gradient_booster", object({{"model", forest}, {"name", text("gbtree")}})},
              {"learner_model_param", object({{"base_score", text("[2.5E-1]")},
                                              {"num_class", text("0")},
                                              {"num_feature", text("2")},
                                              {"num_target", text("1")}})},
              {"objective", objective}});
  const std::string config =
      object({{"gradient_booster", object({{"name", text("gbtree")}})},
              {"learner_train_param", object({{"objective", text("binary:hinge")}})},
              {"objective", objective}});
  return object({{"Config", object({{"learner", config}, {"version", version}})},
                 {"Model", object({{"learner", model}, {"version", version}})}});
}

void parse(const std::string& bytes) { const UbjsonDocument document(as_bytes(bytes)); }
void check(const std::string& bytes) { const XgboostModel model(as_bytes(bytes)); }

void check_with(Members tree, const Members& changes) {
  for (const auto& [name, value] : changes) tree[name] = value;
  check(snapshot(tree));
}

TEST(Ubjson, TypedArraysPointIntoTheBlob) {
  const std::string bytes = object({{"a", array({integer(-3)})}, {"b", ints({7, -70000})}});
  const UbjsonDocument document(as_bytes(bytes));
  const auto numbers = document.root().at("b").numbers<std::int32_t>();
  EXPECT_EQ(numbers[1], -70000);
  EXPECT_EQ(as_text(numbers.bytes()).data(), bytes.data() + bytes.size() - 9);
  EXPECT_EQ((*document.root().at("a").begin()).integer(), -3);
  EXPECT_THROW(document.root().at("b").numbers<float>(), InvalidModel);
}

TEST(Ubjson, RefusesWhatCouldBeReadTwoWays) {
  EXPECT_THROW(parse("{" + key("a") + "T" + key("a") + "F}"), InvalidModel);
  EXPECT_THROW(parse("{}{}"), InvalidModel);
  EXPECT_THROW(parse("[TF]"), InvalidModel);
  EXPECT_THROW(parse("Si\1a"), InvalidModel);
}

TEST(Ubjson, BoundsLengthsNestingAndMemory) {
  EXPECT_THROW(parse("[$L#" + length(std::uint64_t{1} << 61)), InvalidModel);
  EXPECT_THROW(parse("S" + length(~std::uint64_t{0})), InvalidModel);
  EXPECT_THROW(parse(array(std::vector<std::string>(100000, "T"))), InvalidModel);
  std::string nested;
  for (int level = 0; level < 100000; ++level) nested += "[#" + length(1);
  EXPECT_THROW(parse(nested + "T"), InvalidModel);
}

TEST(XgboostModel, ReadsASoundModel) {
  const std::string bytes = snapshot(chain(2));
  const XgboostModel model(as_bytes(bytes));
  EXPECT_EQ(model.objective(), "binary:hinge");
  EXPECT_EQ(model.base_score()[0], 0.25F);
  ASSERT_EQ(model.trees().size(), 1U);
  EXPECT_EQ(model.trees()[0].depth, 2);
  EXPECT_EQ(model.trees()[0].right_children[2], 4);
}

TEST(XgboostModel, RefusesASnapshotCutAtAnyLength) {
  const std::string bytes = snapshot(chain(1));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(check(bytes.substr(0, size)), InvalidModel) << size;
  }
}

TEST(XgboostModel, RefusesNodesThatAreNotOneTree) {
  EXPECT_THROW(check_with(chain(2), {{"left_children", ints({1, -1, 0, -1, -1})}}), InvalidModel);
  EXPECT_THROW(check_with(chain(2), {{"left_children", ints({1, -1, 1, -1, -1})}}), InvalidModel);
  EXPECT_THROW(check_with(chain(2), {{"left_children", ints({1, -1, -1, -1, -1})},
                                     {"right_children", ints({2, -1, -1, -1, -1})}}),
               InvalidModel);
}

TEST(XgboostModel, DoesNotVouchForTreesThatXgboostWouldWalkWrongly) {
  EXPECT_THROW(check_with(chain(1), {{"left_children", ints({2, -1, -1})},
                                     {"right_children", ints({1, -1, -1})}}),
               UncheckedModel);
  EXPECT_NO_THROW(check(snapshot(chain(2000))));
  EXPECT_THROW(check(snapshot(chain(2001))), UncheckedModel);
}

TEST(XgboostModel, BoundsTheMemoryThatCategoriesAskFor) {
  const auto check_splits = [](std::int32_t splits) {
    std::vector<std::uint8_t> types(2 * splits + 1);
    std::vector<std::int32_t> nodes;
    std::vector<std::int64_t> starts;
    for (std::int32_t split = 0; split < splits; ++split) {
      types[2 * split] = 1;
      nodes.push_back(2 * split);
      starts.push_back(split);
    }
    check_with(chain(splits), {{"split_type", flags(types)},
                               {"categories", ints(std::vector(splits, (1 << 24) - 1))},
                               {"categories_nodes", ints(nodes)},
                               {"categories_segments", longs(starts)},
                               {"categories_sizes", longs(std::vector<std::int64_t>(splits, 1))}});
  };
  EXPECT_NO_THROW(check_splits(10));
  EXPECT_THROW(check_splits(1000), UncheckedModel);
}

}  // namespace
}  // namespace firkin
