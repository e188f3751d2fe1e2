#include "predict/blocks.h"

#include <algorithm>
#include <cmath>

#include "graph/text.h"

namespace firkin::predict {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

void check_size(const Rows& rows, const Rows::Sparse& sparse) {
  require(
      !sparse.starts.empty() && sparse.starts.size() - 1 == rows.count && sparse.starts[0] >= 0 &&
          std::ranges::is_sorted(sparse.starts) &&
          sparse.starts.back() <= std::min(std::ssize(sparse.indices), std::ssize(sparse.values)),
      "the starts of the sparse rows do not fit their values");
  require(rows.columns <= INT32_MAX, "the sparse rows have too many columns");
}

template <class T>
void check_size(const Rows& rows, std::span<const T> values) {
  std::size_t size = 0;
  require(!__builtin_mul_overflow(rows.count, rows.columns, &size) && size == values.size(),
          "the number of values is not that of the rows times the columns");
}

bool is_alike(const Cell& a, const Cell& b) {
  if (a.kind == Cell::Kind::Text || b.kind == Cell::Kind::Text)
    return a.kind == b.kind && a.text == b.text;
  return a.number == b.number || (std::isnan(a.number) && std::isnan(b.number));
}

/// A later step's columns are not the caller's, but a bad value has usually come through unchanged.
std::optional<std::size_t> only_column_with(const Cell& cell, const Table& block, std::size_t row) {
  std::optional<std::size_t> found;
  for (std::size_t column = 0; column < block.columns; ++column) {
    if (!is_alike(block.at(row, column), cell)) continue;
    if (found) return std::nullopt;
    found = column;
  }
  return found;
}

}  // namespace

Blocks::Blocks(const Inputs& inputs, const Rows& rows) : inputs_(inputs), rows_(rows) {
  std::visit([&](const auto& data) { check_size(rows, data); }, rows.data);
  require(rows.names.empty() || rows.names.size() == rows.columns,
          "there is not one name for each column");
  require(rows.types.size() <= 1 || rows.types.size() == rows.columns,
          "there is not one type for each column");
  sources_ = sources_in(inputs, rows);
  width_ = sources_.empty() ? rows.columns : sources_.size();
  const bool is_narrow = std::holds_alternative<std::span<const float>>(rows.data);
  const NumberType first = !rows.types.empty() ? rows.types[0]
                           : is_narrow         ? NumberType::Float32
                                               : NumberType::Float64;
  type_ = promoted(first, first);
  if (!rows.is_frame && rows.types.size() <= 1) return;
  type_ = NumberType::Bool;
  for (std::size_t feature = 0; feature < width_; ++feature) {
    const auto source = sources_.empty() ? feature : sources_[feature];
    column_types_.push_back(!source                 ? NumberType::Float32
                            : rows.types.size() > 1 ? rows.types[*source]
                                                    : first);
    if (source) type_ = promoted(type_, column_types_.back());
  }
}

std::size_t Blocks::usual_size() const {
  constexpr std::size_t kCells = 1 << 19, kFewest = 64, kMost = 1024;
  if (std::holds_alternative<Rows::Sparse>(rows_.data) || inputs_.documents) return kMost / 2;
  return std::clamp(std::bit_floor(kCells / (width_ + 1)), kFewest, kMost);
}

template <class From, class To>
void Blocks::copy(std::span<const From> from, std::size_t first, std::size_t count,
                  std::vector<To>& to) const {
  from = from.subspan(first * rows_.columns, count * rows_.columns);
  if (sources_.empty()) return to.assign(from.begin(), from.end());
  to.reserve(count * width_);
  for (std::size_t row = 0; row < count; ++row) {
    for (const auto& source : sources_)
      to.push_back(source ? To(from[row * rows_.columns + *source]) : To(0.0));
  }
}

Table Blocks::take_sparse(const Rows::Sparse& sparse, std::size_t first, std::size_t count) const {
  Table made = sparse_table(rows_.columns + (sources_.empty() ? 0 : 1), type_);
  std::vector<std::pair<std::int64_t, double>> entries;
  for (std::size_t row = first; row < first + count; ++row) {
    entries.clear();
    for (auto at = sparse.starts[row]; at < sparse.starts[row + 1]; ++at) {
      const std::int64_t column = sparse.indices[at];
      require(column >= 0 && column < std::int64_t(rows_.columns),
              "a sparse row has a value beyond its columns");
      entries.emplace_back(column, sparse.values[at]);
    }
    add_row(made, entries);
  }
  if (sources_.empty()) return made;
  // The column that was added at the end is empty, and stands for those that are not read.
  Positions positions;
  for (const auto& source : sources_) positions.push_back(source.value_or(rows_.columns));
  return columns_of(made, positions);
}

Table Blocks::take(std::size_t first, std::size_t count) const {
  if (const auto* sparse = std::get_if<Rows::Sparse>(&rows_.data))
    return take_sparse(*sparse, first, count);
  Table made;
  made.rows = count;
  made.columns = width_;
  made.type = type_;
  made.column_types = column_types_;
  if (const auto* wide = std::get_if<std::span<const double>>(&rows_.data)) {
    copy(*wide, first, count, made.values);
  } else if (const auto* narrow = std::get_if<std::span<const float>>(&rows_.data)) {
    copy(*narrow, first, count, made.values);
  } else {
    made.form = Table::Form::Cells;
    copy(std::get<std::span<const Cell>>(rows_.data), first, count, made.cells);
  }
  return made;
}

InputError Blocks::blame(const BadCell& bad, const Table& block, std::size_t first) const {
  const auto feature = bad.column ? bad.column : only_column_with(bad.cell, block, bad.row);
  const auto column = feature && !sources_.empty() ? sources_.at(*feature) : feature;
  std::string place = fmt::format("row {}", first + bad.row);
  if (column && !rows_.names.empty()) {
    place += ", column " + firkin::quoted(rows_.names.at(*column));
  } else if (column && !inputs_.documents) {
    place += fmt::format(", column {}", *column);
  }
  return {fmt::format("{}: {}.", place, bad.what()), first + bad.row, column, bad.what()};
}

}  // namespace firkin::predict
