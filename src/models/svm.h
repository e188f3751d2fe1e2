#pragma once
#include "models/value.h"

namespace firkin {

/// A fitted scikit-learn estimator that predicts through libsvm. Making one checks that its
/// support vectors, coefficients, intercepts and probabilities all fit its class count.
class SvmView {
 public:
  explicit SvmView(const Value& estimator);

  /// 2 for regression and novelty detection, as libsvm counts.
  std::int64_t classes() const { return classes_; }
  std::int64_t vectors() const { return vectors_; }

 private:
  void check_class_sizes(const Value& estimator) const;
  void check_dense(const Value& estimator) const;
  void check_sparse(const Value& estimator) const;
  void check_probabilities(const Value& estimator, bool sparse) const;

  std::int64_t classes_;
  std::int64_t vectors_;
};

}  // namespace firkin
