#include "predict/tables.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/text.h"
#include "models/invalid.h"

namespace firkin {

Table::Table(std::size_t row_count, std::size_t column_count, double fill)
    : rows(row_count), columns(column_count) {
  std::size_t size = 0;
  if (__builtin_mul_overflow(rows, columns, &size) || size > values.max_size())
    throw std::bad_alloc();
  values.assign(size, fill);
}

Cell Table::at(std::size_t row, std::size_t column) const {
  if (form == Form::Dense) return values[row * columns + column];
  if (form == Form::Cells) return cells[row * columns + column];
  const auto end = indices.begin() + starts[row + 1];
  const auto found = std::lower_bound(indices.begin() + starts[row], end, std::int64_t(column));
  return found != end && *found == std::int64_t(column) ? values[found - indices.begin()] : 0.0;
}

namespace predict {
namespace {

using Form = Table::Form;

/// A table with no contents yet.
Table like(const Table& table, Form form, std::size_t columns) {
  Table made;
  made.form = form;
  made.rows = table.rows;
  made.columns = columns;
  made.type = table.type;
  return made;
}

template <class T>
void gather(const std::vector<T>& from, const Table& table, const Positions& positions,
            std::vector<T>& to) {
  to.resize(table.rows * positions.size());
  auto next = to.begin();
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const std::size_t position : positions) *next++ = from[row * table.columns + position];
  }
}

Table sparse_columns_of(const Table& table, const Positions& positions) {
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  for (const std::size_t position : positions) moves.emplace_back(position, moves.size());
  if (!std::ranges::is_sorted(moves)) std::ranges::sort(moves);
  Table made = sparse_table(positions.size(), table.type);
  std::vector<std::pair<std::int64_t, double>> entries;
  for (std::size_t row = 0; row < table.rows; ++row) {
    entries.clear();
    for_each_stored(table, row, [&](std::size_t column, double value) {
      auto move = std::ranges::lower_bound(moves, std::pair(column, std::size_t{0}));
      for (; move != moves.end() && move->first == column; ++move)
        entries.emplace_back(move->second, value);
    });
    add_row(made, entries);
  }
  return made;
}

template <class T>
void join(const std::vector<Table>& parts, std::vector<T> Table::* member, Table& joined) {
  std::vector<T>& to = joined.*member;
  to.reserve(joined.rows * joined.columns);
  for (std::size_t row = 0; row < joined.rows; ++row) {
    for (const Table& part : parts) {
      const auto first = (part.*member).begin() + row * part.columns;
      to.insert(to.end(), first, first + part.columns);
    }
  }
}

}  // namespace

std::string shown(const Cell& cell) {
  if (cell.has_text()) return firkin::quoted(cell.text);
  if (cell.kind == Cell::Kind::None) return "None";
  return std::isnan(cell.number) ? "a missing value" : fmt::format("{}", cell.number);
}

Cell cell_of(const Label& label) {
  if (label.has_text()) return std::string_view(label.text);
  Cell cell(label.kind == Label::Kind::None ? kNan : label.number);
  if (label.kind == Label::Kind::None) cell.kind = Cell::Kind::None;
  return cell;
}

NumberType promoted(NumberType a, NumberType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == NumberType::Integer && high == NumberType::Float32) return NumberType::Float64;
  return std::min(high, NumberType::Float64);
}

NumberType float_type(NumberType input, NumberType own) {
  return input == NumberType::Float32 && own == input ? input : NumberType::Float64;
}

Table with_type(Table table, NumberType type) {
  table.type = type;
  table.column_types.clear();
  if (type != NumberType::Float32) return table;
  for (double& value : table.values) value = static_cast<float>(value);
  return table;
}

Table flat_table(std::size_t rows, NumberType type) {
  return with_type(flattened(Table(rows, 1)), type);
}

Table flattened(Table table) {
  table.flat = table.columns == 1;
  return table;
}

Table sparse_table(std::size_t columns, NumberType type) {
  if (columns > INT32_MAX) invalid("it has {} columns", columns);
  Table made;
  made.form = Form::Sparse;
  made.columns = columns;
  made.type = type;
  made.starts = {0};
  return made;
}

void add_row(Table& sparse, std::vector<std::pair<std::int64_t, double>>& entries) {
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first; });
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto [column, value] = entries[i];
    if (i > 0 && column == entries[i - 1].first) {
      sparse.values.back() += value;
    } else {
      add_entry(sparse, column, value);
    }
  }
  end_row(sparse);
}

Table to_dense(const Table& table) {
  if (table.form == Form::Dense) return table;
  Table made(table.rows, table.columns);
  made.type = table.type;
  made.flat = table.flat;
  made.column_types = table.column_types;
  for (std::size_t row = 0; table.form == Form::Sparse && row < table.rows; ++row)
    for_each_stored(table, row, [&](std::size_t column, double it) { made[row][column] = it; });
  for (std::size_t i = 0; i < table.cells.size(); ++i) {
    const Cell& cell = table.cells[i];
    if (cell.kind == Cell::Kind::Text)
      throw BadCell(i / table.columns, i % table.columns, cell, shown(cell) + " is not a number");
    made.values[i] = cell.number;
  }
  return made;
}

Table to_sparse(const Table& table) {
  if (table.form == Form::Sparse) return table;
  return table.form == Form::Cells ? without_zeros(to_dense(table)) : without_zeros(table);
}

Table without_zeros(const Table& table) {
  Table made = sparse_table(table.columns, table.type);
  for (std::size_t row = 0; row < table.rows; ++row) {
    for_each_stored(table, row, [&](std::size_t column, double value) {
      if (value != 0) add_entry(made, column, value);
    });
    end_row(made);
  }
  return made;
}

Table to_cells(const Table& table) {
  if (table.form == Form::Cells) return table;
  if (table.form == Form::Sparse) return to_cells(to_dense(table));
  Table made = like(table, Form::Cells, table.columns);
  made.column_types = table.column_types;
  made.cells.assign(table.values.begin(), table.values.end());
  return made;
}

Table transposed(const Table& table) {
  if (table.form == Form::Dense) {
    Table made(table.columns, table.rows);
    made.type = table.type;
    for (std::size_t row = 0; table.columns != 0 && row < table.rows; ++row)
      for_each_stored(table, row, [&](std::size_t column, double it) { made[column][row] = it; });
    return made;
  }
  Table made = sparse_table(table.rows, table.type);
  made.rows = table.columns;
  made.starts.assign(table.columns + 1, 0);
  for (const std::int32_t column : table.indices) ++made.starts[column + 1];
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());
  made.indices.resize(table.values.size());
  made.values.resize(table.values.size());
  std::vector<std::int64_t> next = made.starts;
  for (std::size_t row = 0; row < table.rows; ++row) {
    for_each_stored(table, row, [&](std::size_t column, double value) {
      made.indices[next[column]] = static_cast<std::int32_t>(row);
      made.values[next[column]++] = value;
    });
  }
  return made;
}

Table columns_of(const Table& table, const Positions& positions) {
  if (table.form == Form::Sparse) return sparse_columns_of(table, positions);
  Table made = like(table, table.form, positions.size());
  if (table.form == Form::Dense) gather(table.values, table, positions, made.values);
  if (table.form == Form::Cells) gather(table.cells, table, positions, made.cells);
  if (table.column_types.empty()) return made;
  made.type = NumberType::Bool;
  for (const std::size_t position : positions) {
    made.column_types.push_back(table.column_types[position]);
    made.type = promoted(made.type, table.column_types[position]);
  }
  return made;
}

Table side_by_side(std::vector<Table> parts, std::size_t rows, bool sparse) {
  std::size_t columns = 0;
  NumberType type = parts.empty() ? NumberType::Float64 : NumberType::Bool;
  bool has_cells = false;
  for (const Table& part : parts) {
    columns += part.columns;
    type = promoted(type, part.type);
    has_cells |= part.form == Form::Cells;
  }
  const Form form = sparse ? Form::Sparse : has_cells ? Form::Cells : Form::Dense;
  for (Table& part : parts) {
    if (part.form != form) part = (sparse ? to_sparse : has_cells ? to_cells : to_dense)(part);
  }
  if (sparse) {
    Table joined = sparse_table(columns, type);
    for (std::size_t row = 0; row < rows; ++row) {
      std::size_t first = 0;
      for (const Table& part : parts) {
        for_each_stored(part, row, [&](auto at, double it) { add_entry(joined, first + at, it); });
        first += part.columns;
      }
      end_row(joined);
    }
    return joined;
  }
  Table joined = like(Table(rows, 0), form, columns);
  joined.type = type;
  has_cells ? join(parts, &Table::cells, joined) : join(parts, &Table::values, joined);
  return joined;
}

void append_rows(Table& table, const Table& more) {
  if (more.form != table.form) invalid("its results change their form from row to row");
  expect_columns(more, table.columns);
  for (std::size_t row = 1; row < more.starts.size(); ++row)
    table.starts.push_back(more.starts[row] + std::ssize(table.values));
  table.values.insert(table.values.end(), more.values.begin(), more.values.end());
  table.indices.insert(table.indices.end(), more.indices.begin(), more.indices.end());
  table.cells.insert(table.cells.end(), more.cells.begin(), more.cells.end());
  table.rows += more.rows;
}

const Table& expect_columns(const Table& table, std::size_t columns) {
  if (table.columns != columns)
    invalid("one of its parts gives {} columns where another takes {}", table.columns, columns);
  return table;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression.
}

}  // namespace predict
}  // namespace firkin
