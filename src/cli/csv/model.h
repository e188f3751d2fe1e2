#pragma once
#include "firkin/predictor.h"

namespace firkin::csv {

/// What a file's rows are for: a Predictor, or a model that Python has loaded. The members are as
/// Predictor's.
class Model {
 public:
  virtual ~Model() = default;

  virtual std::optional<std::size_t> features() const = 0;
  virtual const std::vector<std::string>& feature_names() const = 0;
  virtual std::vector<std::optional<std::size_t>> match(
      const std::vector<std::string>& names) const = 0;
  virtual bool takes_documents() const = 0;
  virtual bool is_category(std::string_view text) const = 0;
  virtual bool couples_rows() const = 0;

  virtual bool has(Method method) const = 0;
  virtual const std::vector<Labels>& classes() const = 0;
  /// `header` has the file's own names for the columns, if it has any.
  virtual Table run(Method method, const Rows& rows, const std::vector<std::string>& header) = 0;
  /// For each column of that method's last table, what its `positions` are among.
  virtual const std::vector<Labels>& labels(Method /*method*/) const { return classes(); }
};

class NativeModel final : public Model {
 public:
  NativeModel(Predictor predictor, unsigned threads)
      : predictor_(std::move(predictor)), threads_(threads) {}

  std::optional<std::size_t> features() const override { return predictor_.features(); }
  const std::vector<std::string>& feature_names() const override {
    return predictor_.feature_names();
  }
  std::vector<std::optional<std::size_t>> match(
      const std::vector<std::string>& names) const override {
    return predictor_.match(names);
  }
  bool takes_documents() const override { return predictor_.takes_documents(); }
  bool is_category(std::string_view text) const override { return predictor_.is_category(text); }
  bool couples_rows() const override { return predictor_.couples_rows(); }
  bool has(Method method) const override { return predictor_.has(method); }
  const std::vector<Labels>& classes() const override { return predictor_.classes(); }
  Table run(Method method, const Rows& rows, const std::vector<std::string>& /*header*/) override {
    return predictor_.run(method, rows, {threads_, {}});
  }

 private:
  Predictor predictor_;
  unsigned threads_;
};

}  // namespace firkin::csv
