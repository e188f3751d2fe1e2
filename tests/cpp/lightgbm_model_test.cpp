#include "models/boosters/lightgbm_model.h"

#include <gtest/gtest.h>
#include <regex.h>

#include <random>
#include <string>

#include "models/boosters/number_scan.h"
#include "models/invalid.h"

namespace firkin {
namespace {

constexpr std::string_view kTree = R"(Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
split_gain=2.5 1e-05
threshold=0.50000000000000011 0
decision_type=2 1
left_child=1 -1
right_child=-2 -3
leaf_value=-0.25 inf 1.0000000180025095e-35
leaf_weight=1 2 3
leaf_count=1 2 3
internal_value=0 -nan
internal_weight=6 4
internal_count=6 4
cat_boundaries=0 1
cat_threshold=4294967295
is_linear=0
shrinkage=1


)";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string model_text(std::string_view tree = kTree) {
  return fmt::format(R"(tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=1
objective=binary sigmoid:1
feature_names=x kind
feature_infos=[-1.5:inf] -1:0:2
tree_sizes={}

{}end of trees

feature_importances:
x=1

parameters:
[boosting: gbdt]
[machines: ]

end of parameters

pandas_categorical:[["a"]]
)",
                     tree.size(), tree);
}

void check(const std::string& text) { const LightgbmModel model(text); }
void check_tree(std::string_view from, std::string_view to) {
  check(model_text(replaced(std::string(kTree), from, to)));
}
void check_text(std::string_view from, std::string_view to) {
  check(replaced(model_text(), from, to));
}

TEST(CountDecimals, AgreesWithARegularExpressionAtEveryOffset) {
  regex_t real;
  regex_t integer;
  ASSERT_EQ(regcomp(&real, "^-?[0-9]+([.][0-9]+)?(e[+-][0-9]+)?$", REG_EXTENDED), 0);
  ASSERT_EQ(regcomp(&integer, "^-?[0-9]+$", REG_EXTENDED), 0);
  constexpr std::string_view kLetters = "000119999..ee+--/:\xb1";
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 20000; ++trial) {
    std::string word;
    for (auto size = random() % 7 + 1; size > 0; --size)
      word += kLetters[random() % kLetters.size()];
    const std::string text = "7" + std::string(trial % 70 + 1, ' ') + word;
    for (const bool whole : {false, true}) {
      const bool matches = regexec(whole ? &integer : &real, word.c_str(), 0, nullptr, 0) == 0;
      ASSERT_EQ(count_decimals(text, whole).value_or(0), matches ? 2U : 0U) << text;
      ASSERT_EQ(count_decimals(text + " 1", whole).value_or(0), matches ? 3U : 0U) << text;
    }
  }
  regfree(&real);
  regfree(&integer);
}

TEST(LightgbmModel, ReadsASoundModel) {
  const std::string text = model_text();
  const LightgbmModel model(text);
  EXPECT_EQ(model.feature_names()[1], "kind");
  EXPECT_EQ(model.parameters()[0].value, "gbdt");
  EXPECT_EQ(model.pandas_categorical(), R"([["a"]])");
  ASSERT_EQ(model.trees().size(), 1U);
  const LightgbmTree& tree = model.trees()[0];
  EXPECT_EQ(tree.depth, 2);
  EXPECT_TRUE(tree.is_categorical(1));
  EXPECT_EQ(tree.leaf_value.reals()[2], 1.0000000180025095e-35);
}

TEST(LightgbmModel, RefusesATextCutInsideItsTrees) {
  const std::string text = model_text();
  for (std::size_t size = 0; size <= text.find("feature_importances"); ++size) {
    EXPECT_THROW(check(text.substr(0, size)), InvalidModel) << size;
  }
}

TEST(LightgbmModel, RefusesNumbersThatLightgbmWouldMisread) {
  for (const char* number : {"4294967297", "+1", "1.0", "1e0", "0x1", "-", "1\t", ""}) {
    EXPECT_THROW(check_tree("split_feature=0 1", std::string("split_feature=0 ") + number),
                 InvalidModel)
        << number;
  }
  for (const char* number : {".5", "5.", "1e", "1e+", "1.2.3", "nanx", "--1", "1,5", "\xff"}) {
    EXPECT_THROW(check_tree("-0.25", number), InvalidModel) << number;
  }
  EXPECT_THROW(check_tree("4294967295", "4294967296"), InvalidModel);
}

TEST(LightgbmModel, RefusesChildrenThatAreNotOneTree) {
  EXPECT_THROW(check_tree("left_child=1 -1", "left_child=1 0"), InvalidModel);
  EXPECT_THROW(check_tree("left_child=1 -1", "left_child=-1 1"), InvalidModel);
  EXPECT_THROW(check_tree("left_child=1 -1", "left_child=1 -2"), InvalidModel);
}

TEST(LightgbmModel, AllowsOnlyOneReadingOfTheText) {
  EXPECT_THROW(check_text("x kind", "x kind\rmax_feature_idx=0"), InvalidModel);
  EXPECT_THROW(check_text("x kind", std::string_view("x\0 kind", 7)), InvalidModel);
  EXPECT_THROW(check_text("\nx=1", "\nparameters:"), InvalidModel);
  EXPECT_THROW(check_text("tree_sizes=", "tree_sizes=1"), InvalidModel);
  EXPECT_THROW(check_tree("is_linear=0", "left_child=9 9"), UncheckedModel);
}

TEST(LightgbmModel, DoesNotVouchForAddressesOrPlugins) {
  EXPECT_THROW(check_text("[machines: ]", "[machines: 127.0.0.1:1]"), UncheckedModel);
  EXPECT_THROW(check_text("gbdt", "gbdt fs=splits.json"), UncheckedModel);
  EXPECT_THROW(check_text("pandas_", "parser:\n{}\nend of parser\n\npandas_"), UncheckedModel);
}

}  // namespace
}  // namespace firkin
