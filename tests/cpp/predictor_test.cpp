#include "firkin/predictor.h"

#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "firkin/firkin.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

/// An estimator as a pickle of protocol 0, from its attributes in the same notation.
std::string pickled(const std::string& cls, const std::string& attributes) {
  return "c" + cls + "\n)\x81(d(V_sklearn_version\nV1.9.0\n" + attributes + "ub";
}

std::string array(const std::vector<double>& values, const std::string& shape) {
  const std::string_view bytes = as_text(std::as_bytes(std::span(values)));
  return "cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntVb\ntR(I1\n(" + shape +
         "tcnumpy\ndtype\n(Vf8\nI00\nI01\ntR(I3\nV<\nNNNI-1\nI-1\nI0\ntbI00\nC" +
         char(bytes.size()) + std::string(bytes) + "tb";
}

/// It says "yes" where 2a - b + 1 is positive.
const std::string kModel =
    "\x80\x03" +
    pickled("sklearn.linear_model._logistic\nLogisticRegression",
            "Vcoef_\n" + array({2, -1}, "I1\nI2\n") + "Vintercept_\n" + array({1}, "I1\n") +
                "Vclasses_\n(Vno\nVyes\nlVfeature_names_in_\n(Va\nVb\nl") +
    ".";

Predictor predictor() {
  return Predictor(File(Source::from_memory(Memory::copy_of(as_bytes(kModel)))));
}

TEST(Predictor, GivesLabelsAndScores) {
  const Predictor model = predictor();
  const std::vector<double> values{1, 0, 0, 5};
  const Rows rows{values, 2, 2};
  EXPECT_EQ(model.decision_function(rows).values, (std::vector<double>{3, -4}));
  EXPECT_DOUBLE_EQ(model.predict_proba(rows)[0][1], 1 / (1 + std::exp(-3)));
  EXPECT_EQ(model.predict(rows).at(0, 0).text, "yes");
  EXPECT_EQ(model.predict(rows).positions, (std::vector<std::int64_t>{1, 0}));
  EXPECT_THROW(model.transform(rows), std::invalid_argument);
  EXPECT_THROW(model.predict({values, 3, 2}), std::invalid_argument);
  EXPECT_THROW(model.predict({values, 1, 4}), InputError);
}

TEST(Predictor, MatchesNamesAndSaysWhereACellIsBad) {
  const std::vector<Cell> cells{"id", 5.0, 0.0, "id", "five", 0.0};
  const std::vector<std::string> names{"key", "B", "a"};
  EXPECT_EQ(predictor().decision_function({std::span(cells).first(3), 1, 3, names}).values[0], -4);
  try {
    predictor().predict({cells, 2, 3, names});
    FAIL();
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "row 1, column 'B': 'five' is not a number.");
    EXPECT_EQ(error.column, 1U);
  }
}

TEST(Predictor, IsSharedByThreads) {
  const Predictor model = predictor();
  const std::vector<float> values(20'000, 1);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      EXPECT_EQ(model.decision_function({values, 10'000, 2}).values,
                std::vector<double>(10'000, 2));
    });
  }
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(firkin_open_memory(kModel.data(), kModel.size(), nullptr, 0, &model), FIRKIN_OK)
        << firkin_last_error();
  }
  void TearDown() override {
    firkin_result_free(result);
    firkin_close(model);
  }

  double only_value(firkin_status status) {
    const double value = status == FIRKIN_OK ? firkin_result_values(result)[0] : NAN;
    firkin_result_free(std::exchange(result, nullptr));
    return value;
  }

  firkin_predictor* model = nullptr;
  firkin_result* result = nullptr;
};

TEST_F(CApi, DescribesItsModel) {
  EXPECT_EQ(firkin_feature_count(model), 2U);
  EXPECT_STREQ(firkin_feature_name(model, 1), "b");
  EXPECT_EQ(firkin_feature_name(model, 2), nullptr);
  EXPECT_STREQ(firkin_class_name(model, 0, 1), "yes");
  EXPECT_EQ(firkin_class_count(model, 1), 0U);
  EXPECT_TRUE(firkin_has_method(model, FIRKIN_PREDICT_PROBA));
  EXPECT_FALSE(firkin_has_method(model, FIRKIN_TRANSFORM));
}

TEST_F(CApi, TakesEveryFormOfRow) {
  const firkin_method method = FIRKIN_DECISION_FUNCTION;
  const double wide[] = {0, 5};
  const float narrow[] = {0, 5};
  const std::int64_t starts[] = {0, 1};
  const std::int32_t indices[] = {1};
  const firkin_cell cells[] = {{nullptr, 5}, {"id", 0}, {nullptr, 0}};
  const char* names[] = {"b", "key", "a"};
  EXPECT_EQ(only_value(firkin_run(model, method, wide, 1, 2, 0, &result)), -4);
  EXPECT_EQ(only_value(firkin_run_float(model, method, narrow, 1, 2, 0, &result)), -4);
  EXPECT_EQ(
      only_value(firkin_run_sparse(model, method, starts, indices, wide + 1, 1, 2, 0, &result)),
      -4);
  EXPECT_EQ(only_value(firkin_run_cells(model, method, cells, names, 1, 3, 0, &result)), -4);
}

TEST_F(CApi, AResultOutlivesItsPredictor) {
  const double values[] = {0, 5};
  ASSERT_EQ(firkin_run(model, FIRKIN_PREDICT, values, 1, 2, 0, &result), FIRKIN_OK);
  firkin_close(std::exchange(model, nullptr));
  EXPECT_STREQ(firkin_result_text(result, 0, 0), "no");
  EXPECT_EQ(firkin_result_text(result, 1, 0), nullptr);
}

TEST_F(CApi, ReturnsItsFailures) {
  const double values[] = {0, NAN};
  EXPECT_EQ(firkin_run(model, FIRKIN_PREDICT, values, 1, 2, 0, &result), FIRKIN_BAD_INPUT);
  EXPECT_STREQ(firkin_last_error(),
               "row 0, column 1: LogisticRegression cannot take a missing value.");
  EXPECT_EQ(firkin_run(model, FIRKIN_PREDICT, nullptr, 1, 2, 0, &result), FIRKIN_BAD_ARGUMENT);
  EXPECT_EQ(firkin_run(model, FIRKIN_TRANSFORM, values, 1, 2, 0, &result), FIRKIN_BAD_ARGUMENT);
  firkin_predictor* other = model;
  EXPECT_EQ(firkin_open("no such file", nullptr, 0, &other), FIRKIN_IO_ERROR);
  EXPECT_EQ(other, nullptr);
  EXPECT_EQ(firkin_open_memory(kModel.data(), kModel.size() - 9, nullptr, 0, &other),
            FIRKIN_CORRUPT_FILE);
  EXPECT_EQ(firkin_open_memory(kModel.data(), kModel.size(), ".coef_", 0, &other),
            FIRKIN_UNSUPPORTED);
}

}  // namespace
}  // namespace firkin
