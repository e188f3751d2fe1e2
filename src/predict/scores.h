#pragma once
#include <cmath>

#include "predict/step.h"

// From a model's raw scores, which are dense, to its answers.

namespace firkin::predict {

inline double expit(double x) { return 1 / (1 + std::exp(-x)); }

/// Applies `function` to each stored value.
template <class Function>
Table mapped(Table table, const Function& function) {
  for (double& value : table.values) value = rounded(function(value), table.type);
  return table;
}

/// `second` after `first`.
template <class Second>
Call then(Call first, Second second) {
  return [first = std::move(first), second = std::move(second)](const Table& rows) {
    return second(first(rows));
  };
}

/// `function` of each value that `first` gives.
template <class Function>
Call then_each(Call first, Function function) {
  return then(std::move(first), [=](Table it) { return mapped(std::move(it), function); });
}

double sum_of(std::span<const double> values);
/// The first of the greatest, or the first NaN, as in numpy.
std::size_t argmax(std::span<const double> values);
double log_sum_exp(std::span<const double> values);

Table softmax(Table scores);
/// From the probability of the second class to those of both.
Table both_classes(const Table& positive);
/// Each row over its sum. A row of zeros is filled with `all_zero`.
Table shares(Table scores, double all_zero);
/// The logistic function of one column, or the softmax of several.
Table probabilities(Table scores);

/// The scores of two classes as one. Others stay as they are.
Table second_less_first(const Table& scores);

/// For each row, the position of its greatest score.
Table best_of(const Table& scores);
/// The same within each run of columns, whose lengths are those of `classes`.
Table best_of_each(const Table& scores, const std::vector<Labels>& classes);
/// 1 where a score is above `threshold`, and else 0.
Table above(Table scores, double threshold);
/// One column chooses the second class if it is positive; of several, the greatest wins.
Table decided(Table scores);
/// 1 for an inlier, whose decision is not negative, and else -1.
Table inliers(Table decisions);

/// Adds `weight` times a member's result to a total, which the first one starts.
void accumulate(std::optional<Table>& total, Table part, double weight = 1);

/// The classes that so many columns of scores stand for, where one stands for two.
std::size_t classes_for(std::size_t columns);
/// Whether `_answers_as` of a pinned class of `firkin.compat` is before this release.
bool answers_before(const Value& estimator, double major, double minor);

}  // namespace firkin::predict
