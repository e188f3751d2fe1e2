#include "predict/weights.h"

#include <algorithm>

#include "predict/products.h"

namespace firkin::predict {

double squared_norm(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum;
}

Weights::Weights(Table by_feature)
    : by_feature_(std::move(by_feature)), squared_norms_(by_feature_.columns) {
  for (std::size_t feature = 0; feature < features(); ++feature) {
    for_each_stored(by_feature_, feature,
                    [&](std::size_t vector, double it) { squared_norms_[vector] += it * it; });
  }
}

Table Weights::measure(Measure measure, const Table& rows) const {
  Table out(rows.rows, count());
  fill(measure, rows, 0, out);
  return out;
}

void Weights::for_each_row(Measure measure, const Table& rows, const Visit& visit) const {
  constexpr std::size_t kAtOnce = 16;
  for (std::size_t first = 0; first < rows.rows; first += kAtOnce) {
    Table out(std::min(kAtOnce, rows.rows - first), count());
    fill(measure, rows, first, out);
    for (std::size_t row = 0; row < out.rows; ++row) visit(first + row, out[row]);
  }
}

void Weights::fill(Measure measure, const Table& rows, std::size_t first, Table& out) const {
  expect_columns(rows, features());
  const bool distances = measure == Measure::SquaredDistance;
  if (rows.form == Table::Form::Dense && by_feature_.form == Table::Form::Dense) {
    return multiply({rows.values.data() + first * features(), by_feature_.values.data(),
                     out.values.data(), out.rows, features(), count()},
                    distances);
  }
  for (std::size_t row = 0; row < out.rows; ++row) {
    const auto sums = out[row];
    for_each_stored(rows, first + row, [&](std::size_t feature, double value) {
      if (value == 0) return;
      for_each_stored(by_feature_, feature, [&](auto at, double it) { sums[at] += value * it; });
    });
    if (!distances) continue;
    const double own = squared_norm(stored_in(rows, first + row));
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = std::max(own - 2 * sums[i] + squared_norms_[i], 0.0);
  }
}

Call affine(Weights weights, Numbers bias) {
  if (bias.size() != weights.count())
    invalid("it has {} intercepts for {} outputs", bias.size(), weights.count());
  return [weights = share(std::move(weights)), bias = share(std::move(bias))](const Table& rows) {
    Table out = weights->measure(Weights::Measure::Product, rows);
    for (std::size_t row = 0; row < out.rows; ++row)
      for_each_stored(out, row, [&](std::size_t at, double& value) { value += (*bias)[at]; });
    return with_type(std::move(out), float_type(rows.type, weights->type()));
  };
}

}  // namespace firkin::predict
