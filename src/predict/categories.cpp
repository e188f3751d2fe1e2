#include "predict/categories.h"

#include <cmath>

#include "graph/text.h"

namespace firkin::predict {

bool is_missing(const Cell& cell) { return !cell.has_text() && std::isnan(cell.number); }

Categories::Categories(Lowering& lowering, const Labels& all) : size_(all.size()) {
  constexpr double kExactBelow = 0x1p53;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Label& each = all[i];
    if (each.has_text()) {
      texts_.emplace(each.text, i);
      lowering.words.insert(each.text);
    } else if (each.kind == Label::Kind::None) {
      none_ = i;
    } else if (std::isnan(each.number)) {
      nan_ = i;
    } else if (each.kind == Label::Kind::Integer && std::abs(each.number) >= kExactBelow) {
      unchecked("its category {} cannot be told from its neighbours as a float", each.text);
    } else {
      numbers_.emplace(each.number, i);
    }
  }
}

std::optional<std::size_t> Categories::find(const Table& table, std::size_t row,
                                            std::size_t column) const {
  const Cell cell = table.at(row, column);
  if (cell.kind == Cell::Kind::None) return none_;
  if (cell.has_text()) {
    if (const auto found = texts_.find(cell.text); found != texts_.end()) return found->second;
    if (cell.kind == Cell::Kind::Text && texts_.empty() && !numbers_.empty())
      throw BadCell(row, column, cell, shown(cell) + " is not a number");
    if (!is_utf8(cell.text)) throw BadCell(row, column, cell, shown(cell) + " is not UTF-8");
    if (cell.kind == Cell::Kind::Text) return std::nullopt;
  }
  // A file has one kind of missing value, which stands for whichever the model knows.
  if (std::isnan(cell.number)) return nan_ || cell.text.data() == nullptr ? nan_ : none_;
  const auto found = numbers_.find(cell.number);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

void Categories::unknown(const Table& table, std::size_t row, std::size_t column) {
  const Cell cell = table.at(row, column);
  throw BadCell(row, column, cell, shown(cell) + " is not a category that the model was fitted on");
}

}  // namespace firkin::predict
