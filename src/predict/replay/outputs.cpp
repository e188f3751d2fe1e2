#include "predict/replay/outputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "predict/replay/stored_rows.h"
#include "proof/rounding.h"

namespace firkin::predict {
namespace {

double tolerance_for(bool is_float32) { return rounding_tolerance(is_float32 ? 4 : 8); }

/// One value as it was and as it is. Those of a group are measured against the same scale.
struct Pair {
  Cell was, now;
  std::size_t row, group;
};

double distance(const Pair& pair) {
  const auto [was, now] = std::pair(pair.was.number, pair.now.number);
  if (pair.was.has_text() || pair.now.has_text())
    return pair.was.has_text() == pair.now.has_text() && pair.was.text == pair.now.text ? 0
                                                                                        : kInfinity;
  if (was == now || (std::isnan(was) && std::isnan(now))) return 0;
  return std::isnan(was - now) ? kInfinity : std::abs(was - now);
}

Numbers scales_of(const std::vector<Pair>& pairs, std::size_t groups) {
  Numbers scales(groups);
  for (const Pair& pair : pairs) {
    if (std::isfinite(pair.was.number))
      scales[pair.group] = std::max(scales[pair.group], std::abs(pair.was.number));
  }
  return rounding_scales(std::move(scales));
}

Gap measured(const std::vector<Pair>& pairs, std::size_t groups, double tolerance) {
  const Numbers scales = scales_of(pairs, groups);
  Gap found;
  const Pair* worst = nullptr;
  for (const Pair& pair : pairs) {
    found.size = std::max(found.size, distance(pair));
    if (distance(pair) <= tolerance * scales[pair.group]) continue;
    found.wrong_rows.push_back(pair.row);
    if (worst == nullptr || distance(pair) > distance(*worst)) worst = &pair;
  }
  if (worst != nullptr) {
    found.text =
        fmt::format("differs beyond rounding in {} of {} values, such as {} for {}",
                    found.wrong_rows.size(), pairs.size(), shown(worst->now), shown(worst->was));
  }
  return found;
}

/// For an output of which only some cells were kept.
std::vector<Pair> some_pairs(const Value& recorded, const std::vector<Cell>& cells,
                             const Table& actual) {
  const Positions index = positions(recorded["index"], actual.rows * actual.columns);
  if (index.size() != cells.size() || !std::ranges::is_sorted(index))
    recorded.unexpected("positions and values");
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < index.size(); ++i) {
    const std::size_t row = index[i] / actual.columns;
    pairs.push_back({cells[i], actual.at(row, index[i] % actual.columns), row, 0});
  }
  if (!recorded["rest"].is_text("zero") || actual.form == Table::Form::Cells) return pairs;
  for (std::size_t row = 0; row < actual.rows; ++row) {
    for_each_stored(actual, row, [&](std::size_t column, double value) {
      if (value != 0 && !std::ranges::binary_search(index, row * actual.columns + column))
        pairs.push_back({0.0, value, row, 0});
    });
  }
  return pairs;
}

/// The numbers of a table of cells, with 0 elsewhere, and then its texts.
std::vector<Table> numbers_and_texts(Table cells) {
  Table numbers(cells.rows, cells.columns);
  std::size_t count = 0;
  for (std::size_t i = 0; i < cells.cells.size(); ++i) {
    Cell& cell = cells.cells[i];
    if (cell.kind == Cell::Kind::None) cell = "None";
    if (cell.has_text()) continue;
    numbers.values[i] = std::exchange(cell, "").number;
    ++count;
  }
  if (count == cells.cells.size()) return {numbers};
  return count == 0 ? std::vector{cells} : std::vector{numbers, cells};
}

}  // namespace

std::vector<Table> parts_of(Table result, const std::vector<Labels>& groups) {
  if (result.form == Table::Form::Cells) return numbers_and_texts(std::move(result));
  if (groups.size() <= 1) return {result};
  std::vector<Table> parts;
  std::size_t first = 0;
  for (const Labels& group : groups) {
    Positions columns(group.size());
    std::iota(columns.begin(), columns.end(), first);
    first += group.size();
    if (first > result.columns) expect_columns(result, first);
    parts.push_back(columns_of(result, columns));
  }
  return parts;
}

Gap gap(const Value& recorded, const Table& actual, bool from_float32) {
  const bool is_whole = recorded.kind() == Kind::Array;
  const Value values = is_whole ? recorded : recorded["values"];
  if (values.kind() != Kind::Array) values.unexpected("an array");
  Numbers shape;
  if (!is_whole) shape = numbers(recorded["shape"]);
  for (const std::int64_t extent : is_whole ? recorded.shape() : std::vector<std::int64_t>())
    shape.push_back(double(extent));
  const double size = std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies());
  if (size != double(actual.rows) * double(actual.columns) || actual.columns == 0)
    return size == 0 && actual.columns == 0
               ? Gap()
               : Gap{kInfinity,
                     {SIZE_MAX},
                     fmt::format("has {} by {} values instead of {} in all", actual.rows,
                                 actual.columns, size)};

  std::deque<std::string> texts;
  const std::vector<Cell> cells = cells_in(values, texts);
  std::vector<Pair> pairs = is_whole ? std::vector<Pair>() : some_pairs(recorded, cells, actual);
  for (std::size_t i = 0; is_whole && i < cells.size(); ++i)
    pairs.push_back({cells[i], actual.at(i / actual.columns, i % actual.columns),
                     i / actual.columns, i % actual.columns});
  const DTypeNode dtype = ArrayNode(values.graph(), values.id()).dtype();
  const bool is_exact =
      !actual.positions.empty() || (dtype.letter() != 'f' && actual.type < NumberType::Float32);
  const bool is_float32 =
      from_float32 || actual.type == NumberType::Float32 || dtype.code() == "<f4";
  return measured(pairs, is_whole ? actual.columns : 1, is_exact ? 0 : tolerance_for(is_float32));
}

bool is_tie(const Table& scores, std::size_t row) {
  if (scores.columns == 0) return false;
  Numbers own(std::max<std::size_t>(scores.columns, 2), -scores[row][0]);
  std::ranges::copy(scores[row], own.begin());
  if (std::ranges::any_of(own, [](double it) { return std::isnan(it); })) return false;
  std::ranges::sort(own, std::greater());
  double largest = 0;
  for (const double score : scores.values)
    largest = std::isfinite(score) ? std::max(largest, std::abs(score)) : largest;
  return own[0] - own[1] <= tolerance_for(scores.type == NumberType::Float32) * largest;
}

}  // namespace firkin::predict
