#pragma once
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "firkin/file.h"
#include "firkin/table.h"

// Predictions without Python. docs/predict.md lists the models, and how closely they agree.

namespace firkin {

enum class Method : std::uint8_t {
  Predict,
  PredictProba,
  DecisionFunction,
  ScoreSamples,
  Transform,
};

/// In the order of Method, as scikit-learn spells them.
inline constexpr std::array<const char*, 5> kMethodNames{
    "predict", "predict_proba", "decision_function", "score_samples", "transform"};

/// The model has a step that a Predictor cannot run. The message gives its path.
class UnsupportedError : public IncompatibleError {
 public:
  using IncompatibleError::IncompatibleError;
};

/// The model does not give the answers that are stored with it.
class PredictionMismatchError : public Error {
 public:
  using Error::Error;
};

/// The rows are not what the model takes.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(message), cause(message) {}
  InputError(std::string message, std::size_t at_row, std::optional<std::size_t> at_column,
             std::string why)
      : Error(std::move(message)), row(at_row), column(at_column), cause(std::move(why)) {}

  /// Where in the caller's rows, from 0, as far as that is known.
  std::optional<std::size_t> row, column;
  /// The message without the place.
  std::string cause;
};

struct PredictorOptions {
  /// A path into the file, for a model that was saved in a dict or a list.
  std::string only = "";
  /// Replay the file's stored rows, if it has any, and throw unless the answers agree.
  bool verify = true;
};

/// A fitted scikit-learn, XGBoost or LightGBM model, in native code. It never changes, so any
/// number of threads may share one, and copies are cheap. Nothing that a file holds is run, so it
/// takes no trust.
class Predictor {
 public:
  /// Reads a firkin, pickle or joblib file, and does not keep it open. Throws what File does,
  /// UnsupportedError and PredictionMismatchError.
  explicit Predictor(const File& file, const PredictorOptions& options = {});
  explicit Predictor(const std::string& path, const PredictorOptions& options = {});

  bool has(Method method) const;

  /// One row of results for each of `rows`. Throws InputError, and std::invalid_argument unless it
  /// `has` the method. `execution.progress` counts rows.
  ///
  /// If there are `classes`, Predict gives labels, as cells unless all are numbers, and
  /// PredictProba has the columns of each output side by side.
  Table run(Method method, const Rows& rows, const Execution& execution = {}) const;

  Table predict(const Rows& rows) const { return run(Method::Predict, rows); }
  Table predict_proba(const Rows& rows) const { return run(Method::PredictProba, rows); }
  Table decision_function(const Rows& rows) const { return run(Method::DecisionFunction, rows); }
  Table score_samples(const Rows& rows) const { return run(Method::ScoreSamples, rows); }
  Table transform(const Rows& rows) const { return run(Method::Transform, rows); }

  /// For each output of a classifier, its labels. Most have one output.
  const std::vector<Labels>& classes() const;
  /// How many columns it takes. Some old files do not say.
  std::optional<std::size_t> features() const;
  /// Empty unless it was fitted on named columns.
  const std::vector<std::string>& feature_names() const;
  /// For each of `feature_names`, its position in `names`, or nothing if the model drops it unread.
  /// Case, spaces and underscores count only where they must. Throws InputError.
  std::vector<std::optional<std::size_t>> match(const std::vector<std::string>& names) const;
  /// Whether its one column holds documents.
  bool takes_documents() const;
  /// Whether `text` is a category of any of its columns.
  bool is_category(std::string_view text) const;
  /// Whether a row's result depends on the other rows of the call, as for SVC before 0.21.
  bool couples_rows() const;

 private:
  std::shared_ptr<const struct LoweredModel> model_;
};

}  // namespace firkin
