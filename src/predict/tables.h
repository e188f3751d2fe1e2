#pragma once
#include <optional>
#include <stdexcept>

#include "firkin/table.h"

// What steps do to whole tables.

namespace firkin::predict {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Positions = std::vector<std::size_t>;

/// A value that a step cannot take. The place is in that step's own input.
class BadCell : public std::runtime_error {
 public:
  BadCell(std::size_t at_row, std::optional<std::size_t> at_column, const Cell& found,
          const std::string& why)
      : std::runtime_error(why), row(at_row), column(at_column), cell(found) {}

  std::size_t row;
  std::optional<std::size_t> column;
  Cell cell;
};

/// It borrows the text.
Cell cell_of(const Label& label);
/// A cell for a message.
std::string shown(const Cell& cell);

/// What numpy would hold both types in.
NumberType promoted(NumberType a, NumberType b);
/// What a step computes in: float32 only if both its input and its own arrays are.
NumberType float_type(NumberType input, NumberType own = NumberType::Float32);
inline double rounded(double value, NumberType type) {
  return type == NumberType::Float32 ? static_cast<float>(value) : value;
}
/// Sets the type, and rounds the values to it.
Table with_type(Table table, NumberType type);

/// A table of one dimension.
Table flat_table(std::size_t rows, NumberType type = NumberType::Float64);
/// The same, of one dimension if it has one column.
Table flattened(Table table);

/// An empty sparse table, to which `add_entry` and `end_row` add.
Table sparse_table(std::size_t columns, NumberType type);
inline void add_entry(Table& sparse, std::size_t column, double value) {
  sparse.indices.push_back(static_cast<std::int32_t>(column));
  sparse.values.push_back(value);
}
inline void end_row(Table& sparse) {
  sparse.starts.push_back(std::ssize(sparse.values));
  ++sparse.rows;
}

/// Adds a row of entries in any order. Those of one column are summed.
void add_row(Table& sparse, std::vector<std::pair<std::int64_t, double>>& entries);

/// The stored values of a row of a dense or sparse table.
template <class AnyTable>
auto stored_in(AnyTable& table, std::size_t row) {
  if (table.form == Table::Form::Dense) return table[row];
  return std::span(table.values)
      .subspan(table.starts[row], table.starts[row + 1] - table.starts[row]);
}

/// Calls `visit(column, value)` for those. A table that is not const gives references.
template <class AnyTable, class Visit>
void for_each_stored(AnyTable& table, std::size_t row, Visit visit) {
  const auto values = stored_in(table, row);
  if (table.form == Table::Form::Dense) {
    for (std::size_t column = 0; column < values.size(); ++column) visit(column, values[column]);
    return;
  }
  const std::int32_t* columns = table.indices.data() + table.starts[row];
  for (std::size_t i = 0; i < values.size(); ++i)
    visit(static_cast<std::size_t>(columns[i]), values[i]);
}

/// Throws BadCell for text.
Table to_dense(const Table& table);
/// Leaves out the zeros of a dense table.
Table to_sparse(const Table& table);
/// Sparse, from a dense or sparse table.
Table without_zeros(const Table& table);
Table to_cells(const Table& table);
/// Of a dense or sparse table.
Table transposed(const Table& table);

/// The positions must be within the table.
Table columns_of(const Table& table, const Positions& positions);
/// The parts must have `rows` rows.
Table side_by_side(std::vector<Table> parts, std::size_t rows, bool sparse);
/// `more` must have the same form and columns.
void append_rows(Table& table, const Table& more);

/// Throws InvalidModel unless what one part of a model gave has this many columns.
const Table& expect_columns(const Table& table, std::size_t columns);

}  // namespace firkin::predict
