#include "predict/replay/stored_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/table.h"
#include "predict/reading.h"
#include "predict/scalars.h"

namespace firkin::predict {
namespace {

bool holds_numbers(const Value& value) {
  if (value.kind() != Kind::Array) return false;
  const char letter = ArrayNode(value.graph(), value.id()).dtype().letter();
  return letter != 'U' && letter != 'S';
}

NumberType column_type(const Value& values) {
  if (adapter_of(values) == "pandas.categorical") return NumberType::Category;
  return holds_numbers(values) ? type_of(values) : NumberType::Float64;
}

std::vector<Cell> plain_cells(const Value& values, std::deque<std::string>& texts) {
  std::vector<Cell> cells;
  for_each_scalar(values, [&](const Scalar& scalar) {
    values.ledger().charge(sizeof(Cell) + scalar.text.size());
    Cell& cell = cells.emplace_back();
    if (scalar.is_number()) {
      cell = scalar.number;
    } else if (scalar.kind == Label::Kind::None) {
      cell.kind = Cell::Kind::None;
    } else {
      cell = std::string_view(texts.emplace_back(scalar.text));
    }
  });
  return cells;
}

}  // namespace

std::vector<Cell> cells_in(const Value& values, std::deque<std::string>& texts) {
  const std::string_view adapter = adapter_of(values);
  if (adapter == "pandas.categorical") {
    const std::vector<Cell> categories = plain_cells(values["categories"], texts);
    std::vector<Cell> cells = plain_cells(values["codes"], texts);
    for (Cell& cell : cells) {
      const double code = cell.number;
      const bool is_known = code >= 0 && code < double(categories.size());
      cell = is_known ? categories[std::size_t(code)] : Cell();
      if (is_known) cell.code = std::int32_t(code);
    }
    return cells;
  }
  const bool is_masked = adapter == "pandas.masked";
  std::vector<Cell> cells = plain_cells(is_masked ? values["values"] : values, texts);
  if (is_masked) {
    for (const std::size_t row : set_in(values["missing"], cells.size())) cells[row] = Cell();
  }
  if (adapter == "pandas.strings")
    std::ranges::replace_if(cells, [](const Cell& it) { return !it.has_text(); }, Cell());
  return cells;
}

StoredRows::StoredRows(const Value& entry) {
  const Value rows = entry["rows"];
  if (entry["form"].is_text("frame")) {
    const std::vector<Value> pairs = rows.items();
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      rows_.names.emplace_back(pairs[i].text());
      add_column(pairs[i + 1]);
    }
    join_columns({});
  } else if (!entry["form"].is_text("value")) {
    entry["form"].unexpected("a known form");
  } else if (adapter_of(rows) == "pandas.frame") {
    read_frame(rows);
  } else if (holds_numbers(rows) || rows.class_name().starts_with("csr_")) {
    read_matrix(rows);
  } else {
    read_cells(rows);
  }
  if (rows_.count == 0 || rows_.columns == 0 ||
      (!rows_.names.empty() && rows_.names.size() != rows_.columns))
    rows.unexpected("a table");
}

bool StoredRows::has_float32() const {
  return std::ranges::count(rows_.types, NumberType::Float32) != 0;
}

void StoredRows::read_matrix(const Value& value) {
  matrix_ = matrix(value);
  if (matrix_.flat) value.unexpected("a table");
  rows_ = {
      std::span<const double>(matrix_.values), matrix_.rows, matrix_.columns, {}, {matrix_.type}};
  if (matrix_.form == Table::Form::Sparse)
    rows_.data = Rows::Sparse{matrix_.starts, matrix_.indices, matrix_.values};
}

void StoredRows::read_frame(const Value& frame) {
  const Labels names = labels(frame["columns"]);
  if (std::ranges::all_of(names, &Label::has_text)) {
    for (const Label& name : names) rows_.names.push_back(name.text);
  }
  for (const Value& block : frame["blocks"].items()) add_column(block);
  const auto places = frame.find_set("positions");
  join_columns(places ? positions(*places, columns_.size()) : Positions());
}

void StoredRows::read_cells(const Value& value) {
  cells_ = cells_in(value, texts_);
  const bool is_series = adapter_of(value) == "pandas.series";
  rows_.count = is_series                                    ? cells_.size()
                : value.is_array() && !value.shape().empty() ? value.shape()[0]
                                                             : value.item_count();
  if (rows_.count == 0 || cells_.size() % rows_.count != 0) value.unexpected("a table");
  rows_.columns = cells_.size() / rows_.count;
  rows_.data = std::span<const Cell>(cells_);
  if (!std::ranges::all_of(cells_, [](const Cell& it) { return it.kind == Cell::Kind::Number; }))
    return;
  for (const Cell& cell : cells_) matrix_.values.push_back(cell.number);
  rows_.data = std::span<const double>(matrix_.values);
}

/// A block of a frame has a column in each of its rows.
void StoredRows::add_column(const Value& values) {
  const std::vector<Cell> cells = cells_in(values, texts_);
  const std::size_t count = values.is_array() && values.shape().size() == 2 ? values.shape()[0] : 1;
  if (cells.empty()) values.unexpected("a column");
  const std::size_t length = cells.size() / count;
  for (auto first = cells.begin(); first != cells.end(); first += length)
    columns_.emplace_back(std::vector(first, first + length), column_type(values));
}

void StoredRows::join_columns(const Positions& places) {
  if (columns_.empty() || (!places.empty() && places.size() != columns_.size()))
    unchecked("it is not a table");
  rows_.count = columns_[0].first.size();
  rows_.columns = columns_.size();
  if (std::ranges::any_of(columns_, [&](const auto& it) { return it.first.size() != rows_.count; }))
    unchecked("its columns differ in length");
  rows_.is_frame = true;
  rows_.types.resize(rows_.columns);
  cells_.resize(rows_.count * rows_.columns);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::size_t place = places.empty() ? i : places[i];
    rows_.types[place] = columns_[i].second;
    for (std::size_t row = 0; row < rows_.count; ++row)
      cells_[row * rows_.columns + place] = columns_[i].first[row];
  }
  rows_.data = std::span<const Cell>(cells_);
}

}  // namespace firkin::predict
