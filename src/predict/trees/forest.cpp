#include "predict/trees/forest.h"

#include <algorithm>

#include "predict/trees/sifting.h"

namespace firkin::predict {

Forest::Forest(ForestDraft draft)
    : features_(draft.features), outputs_(draft.outputs), absent_(draft.rules.absent) {
  constexpr std::size_t kWide = 1024;
  const auto columns = std::span(draft.columns).subspan(1);
  is_cut_ = features_ > kWide && features_ > 2 * columns.size();
  if (is_cut_) {
    for (const KeyColumn& column : columns) used_.push_back(column.feature);
    std::ranges::sort(used_);
    used_.erase(std::ranges::unique(used_).begin(), used_.end());
    for (KeyColumn& column : columns)
      column.feature = std::ranges::lower_bound(used_, column.feature) - used_.begin();
  }
  walker_ = make_walker(draft);
  if (const auto least = rows_to_sift(draft)) sieve_.reset(new LateSieve{*least, std::move(draft)});
}

const TreeEngine& Forest::LateSieve::get() {
  std::call_once(made, [&] {
    engine = make_sieve(draft);
    draft = {};
  });
  return *engine;
}

Table Forest::add(const Table& rows, std::span<const double> start) const {
  Table sums(rows.rows, start.size());
  for (std::size_t row = 0; row < rows.rows; ++row) std::ranges::copy(start, sums[row].begin());
  return add(rows, std::move(sums));
}

Table Forest::add(const Table& rows, Table start) const {
  expect_columns(rows, features_);
  expect_columns(start, outputs_);
  Table cut;
  if (is_cut_) cut = columns_of(rows, used_);
  const Table& read = is_cut_ ? cut : rows;
  if (read.form == Table::Form::Dense) {
    add_dense({read.values.data(), read.rows, read.columns}, start.values.data());
    return start;
  }
  constexpr std::size_t kMostCells = 1 << 19;
  const std::size_t at_once = std::max<std::size_t>(kMostCells / (read.columns + 1), 8);
  for (std::size_t first = 0; first < read.rows; first += at_once) {
    Table dense(std::min(at_once, read.rows - first), read.columns, absent_);
    for (std::size_t row = 0; row < dense.rows; ++row)
      for_each_stored(read, first + row, [&](std::size_t at, double it) { dense[row][at] = it; });
    add_dense({dense.values.data(), dense.rows, dense.columns}, start[first].data());
  }
  return start;
}

void Forest::add_dense(const TreeRows& rows, double* sums) const {
  const std::size_t rest = rows.count % kSieveRows;
  const std::size_t sifted = !sieve_                     ? 0
                             : rest < sieve_->least_rows ? rows.count - rest
                                                         : rows.count;
  if (sifted != 0) sieve_->get().add({rows.values, sifted, rows.stride}, sums);
  if (sifted != rows.count)
    walker_->add({rows.values + sifted * rows.stride, rows.count - sifted, rows.stride},
                 sums + sifted * outputs_);
}

}  // namespace firkin::predict
