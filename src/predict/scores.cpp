#include "predict/scores.h"

#include <algorithm>
#include <numeric>

namespace firkin::predict {

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

std::size_t argmax(std::span<const double> values) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) return i;
    best = values[i] > values[best] ? i : best;
  }
  return best;
}

double log_sum_exp(std::span<const double> values) {
  const double greatest = values[argmax(values)];
  if (!std::isfinite(greatest)) return greatest;
  double sum = 0;
  for (const double value : values) sum += std::exp(value - greatest);
  return greatest + std::log(sum);
}

Table softmax(Table scores) {
  for (std::size_t row = 0; scores.columns != 0 && row < scores.rows; ++row) {
    const double greatest = scores[row][argmax(scores[row])];
    for (double& value : scores[row]) value = std::exp(value - greatest);
  }
  return shares(std::move(scores), kNan);
}

Table both_classes(const Table& positive) {
  Table both(expect_columns(positive, 1).rows, 2);
  for (std::size_t row = 0; row < both.rows; ++row) {
    both[row][0] = 1 - positive.values[row];
    both[row][1] = positive.values[row];
  }
  return with_type(std::move(both), positive.type);
}

Table shares(Table scores, double all_zero) {
  for (std::size_t row = 0; row < scores.rows; ++row) {
    const double sum = sum_of(scores[row]);
    for (double& value : scores[row])
      value = rounded(sum == 0 ? all_zero : value / sum, scores.type);
  }
  return scores;
}

Table probabilities(Table scores) {
  if (scores.columns == 1) return both_classes(mapped(std::move(scores), expit));
  return softmax(std::move(scores));
}

Table second_less_first(const Table& scores) {
  if (scores.columns != 2) return scores;
  Table lead = flat_table(scores.rows, scores.type);
  for (std::size_t row = 0; row < lead.rows; ++row)
    lead.values[row] = scores[row][1] - scores[row][0];
  return lead;
}

Table best_of(const Table& scores) {
  Table best = flat_table(scores.rows, NumberType::Integer);
  for (std::size_t row = 0; row < scores.rows; ++row) best.values[row] = argmax(scores[row]);
  return best;
}

Table best_of_each(const Table& scores, const std::vector<Labels>& classes) {
  Table best(scores.rows, classes.size());
  for (std::size_t row = 0; row < scores.rows; ++row) {
    std::size_t first = 0;
    for (std::size_t output = 0; output < classes.size(); ++output) {
      best[row][output] = argmax(scores[row].subspan(first, classes[output].size()));
      first += classes[output].size();
    }
  }
  return with_type(flattened(std::move(best)), NumberType::Integer);
}

Table above(Table scores, double threshold) {
  scores.type = NumberType::Integer;
  return flattened(mapped(std::move(scores), [=](double it) { return it > threshold ? 1 : 0; }));
}

Table decided(Table scores) {
  return scores.columns == 1 ? above(std::move(scores), 0) : best_of(scores);
}

Table inliers(Table decisions) {
  decisions.type = NumberType::Integer;
  return flattened(mapped(std::move(decisions), [](double it) { return it < 0 ? -1 : 1; }));
}

void accumulate(std::optional<Table>& total, Table part, double weight) {
  part.type = float_type(part.type);
  if (!total) {
    total = mapped(std::move(part), [=](double value) { return value * weight; });
    return;
  }
  expect_columns(part, total->columns);
  total->type = promoted(total->type, part.type);
  for (std::size_t i = 0; i < part.values.size(); ++i)
    total->values[i] = rounded(total->values[i] + part.values[i] * weight, total->type);
}

std::size_t classes_for(std::size_t columns) {
  if (columns == 0) invalid("it has no scores");
  return std::max<std::size_t>(columns, 2);
}

bool answers_before(const Value& estimator, double major, double minor) {
  const auto release = estimator.find_set("_answers_as");
  return release && numbers(*release) < Numbers{major, minor};
}

}  // namespace firkin::predict
