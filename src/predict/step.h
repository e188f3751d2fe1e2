#pragma once
#include <functional>
#include <memory>
#include <set>

#include "firkin/predictor.h"
#include "migrate/release.h"
#include "predict/reading.h"

namespace firkin::predict {

/// What a step's methods may be given. Anything else is converted or refused before they are
/// called.
enum Takes : std::uint8_t {
  kFiniteDense = 0,
  kSparse = 1,
  kMissing = 2,
  kInfinite = 4,
  kCells = 8,
  kAnyNumbers = kSparse | kMissing | kInfinite,
  kAnything = kAnyNumbers | kCells,
};

/// The columns that a step was fitted on.
struct Inputs {
  /// Without it, the step must take any number of columns.
  std::optional<std::size_t> width = {};
  std::vector<std::string> names = {};
  /// One flag for each column, or none if all are read.
  std::vector<bool> unread = {};
  /// Their order was not recorded, so they can be given only by name.
  bool only_by_name = false;
  bool documents = false;
};

using Call = std::function<Table(const Table&)>;

/// One estimator, as the methods that it has. They own all that they need and never change it.
/// Each gives one row for each of its input's. Only `transform` may give a table that is not dense.
struct Step {
  Step() = default;
  Step(std::optional<std::size_t> width, unsigned what) : inputs{width}, takes(what) {}

  Call predict, predict_proba, decision_function, score_samples, transform;
  Inputs inputs;
  unsigned takes = kAnything;
  /// For each output of a classifier. `predict` then gives positions among them.
  std::vector<Labels> classes;
};

/// In the order of Method.
inline constexpr std::array<Call Step::*, 5> kCalls{&Step::predict, &Step::predict_proba,
                                                    &Step::decision_function, &Step::score_samples,
                                                    &Step::transform};

/// For what several methods capture, since a Call is copied with all that it holds.
template <class T>
std::shared_ptr<const T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

/// A part of a model that cannot be lowered.
class Refusal : public std::runtime_error {
 public:
  Refusal(NodeId at, const char* why, bool is_impossible)
      : std::runtime_error(why), node(at), impossible(is_impossible) {}

  NodeId node;
  /// No library could have made it.
  bool impossible;
};

/// Turns estimators into steps.
class Lowering {
 public:
  /// The result checks its own input, and is cheap to copy. Throws Refusal and LimitError.
  Step lower(const Value& estimator);
  /// The method of a member, which must have it.
  static Call need(const Step& member, Method method);
  /// The labels of a member, which must be a classifier with one output.
  static const Labels& classes_of(const Step& member);

  /// All the categories that are text.
  std::set<std::string, std::less<>> words;
  /// Some step's `decision_function` depends on the whole batch.
  bool couples_rows = false;
  /// The latest release of scikit-learn that any estimator so far names.
  migration::Release newest;

 private:
  int depth_ = 0;
};

/// How to lower the classes that are named, with spaces between them.
struct Rule {
  std::string_view classes;
  Step (*lower)(Lowering& lowering, const Value& estimator);
};
using Rules = std::vector<Rule>;

// One for each file in steps/.
Rules adaboost_rules();
Rules bayes_rules();
Rules calibration_rules();
Rules cluster_rules();
Rules column_rules();
Rules decomposition_rules();
Rules discriminant_rules();
Rules encoder_rules();
Rules ensemble_rules();
Rules polynomial_rules();
Rules forest_rules();
Rules gaussian_process_rules();
Rules gradient_boosting_rules();
Rules imputer_rules();
Rules lightgbm_rules();
Rules linear_rules();
Rules neighbor_rules();
Rules network_rules();
Rules pipeline_rules();
Rules scaler_rules();
Rules selector_rules();
Rules svm_rules();
Rules vectorizer_rules();
Rules xgboost_rules();

/// `n_features_in_`, if the estimator has it.
std::optional<std::size_t> recorded_width(const Value& estimator);
/// `classes_` of an estimator that has exactly so many, or with 0 any number but none.
Labels class_labels(const Value& estimator, std::size_t count = 0);
/// The inputs of members that are all given the same rows.
Inputs shared_inputs(std::span<const Step> members);

/// Calls on some columns. A bad cell is then reported in the column of `table` that it came from.
Table on_columns(const Call& call, const Table& table, const Positions& positions);
/// Calls on what other steps made, whose columns are not the caller's.
Table on_derived(const Call& call, const Table& table);

}  // namespace firkin::predict
