#pragma once
#include "predict/scores.h"

namespace firkin::predict {

/// How one of scikit-learn's losses relates raw scores to predictions.
class Link {
 public:
  explicit Link(const Value& loss);

  /// From the predictions, or the probabilities of all classes, to scores. `centred` scores of
  /// several classes sum to zero.
  Table to_scores(const Table& predictions, double margin, bool centred) const;
  /// To predictions, or to the probabilities of all classes.
  Table from_scores(Table scores) const;

 private:
  enum class Sort : std::uint8_t { Identity, Log, Logit, HalfLogit, Multinomial };
  Sort sort_;
};

}  // namespace firkin::predict
