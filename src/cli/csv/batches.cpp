#include "cli/csv/batches.h"

#include <fmt/core.h>

#include "graph/parsing.h"
#include "graph/text.h"
#include "predict/matching.h"
#include "predict/text/unicode.h"

namespace firkin::csv {
namespace {

/// Such as a rule under the header, or a row of units where there are none.
bool has_only_dashes(const Record& record) {
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (!consists_of(trimmed(record[i]), "-")) return false;
  }
  return record.size() > 1;
}

}  // namespace

Batches::Batches(TextStream& stream, const Layout& layout, const Model& model, char decimal)
    : reader_(stream, layout.delimiter),
      layout_(layout),
      model_(model),
      numbers_(decimal, layout.delimiter) {
  rows_.columns = layout.chosen.size();
  rows_.names = layout.given_as;
  rows_.is_frame = true;
  for (const Record& record : layout.sample) {
    for (const std::size_t field : layout.chosen) {
      if (!model.is_category(trimmed(record[field]))) numbers_.study(trimmed(record[field]));
    }
  }
}

bool Batches::is_data(const Record& record) {
  if (record.line < layout_.first_line) return false;
  if (record.fault != nullptr)
    throw Error(fmt::format("line {}, {}: {}.", record.line, layout_.place_of(record.fault_at),
                            record.fault));
  if (record.is_blank() || has_only_dashes(record)) {
    trailing_empty_rows_ += record.size() > 1 || layout_.fields == 1 ? 1 : 0;
    return false;
  }
  // Files that were joined end to end repeat their header.
  if (layout_.fields > 1 && record == layout_.header && !spelled_number(record[1])) return false;
  if (record.size() < layout_.fields || record.used() > layout_.fields) {
    const bool is_short = record.size() < layout_.fields;
    throw Error(fmt::format("line {}, {}: the row has {} field{} instead of {}. {}", record.line,
                            layout_.place_of(is_short ? record.size() : layout_.fields),
                            record.size(), record.size() == 1 ? "" : "s", layout_.fields,
                            is_short ? "Complete it or remove it."
                                     : "Put quotes around any value that holds the delimiter."));
  }
  empty_rows_ += std::exchange(trailing_empty_rows_, 0);
  return true;
}

/// A spreadsheet's sums would otherwise get a prediction.
void Batches::refuse_a_total(const Record& last) const {
  constexpr std::array kWords{"total", "total:", "totals", "grand total", "sum", "summe", "gesamt"};
  if (layout_.fields < 2 || model_.is_category(trimmed(last[0])) ||
      !is_among(predict::loosened(last[0]), kWords))
    return;
  throw Error(fmt::format(
      "line {}, {}: the last row looks like a total. Remove it; or if it is data, move it up.",
      last.line, layout_.place_of(0)));
}

std::optional<std::string_view> Batches::category_in(std::string_view field) {
  constexpr std::size_t kLongest = 256;
  if (model_.is_category(field)) return field;
  const std::string_view text = trimmed(field);
  if (text.size() != field.size() && model_.is_category(text)) return text;
  if (text.size() > kLongest || predict::is_ascii(text)) return std::nullopt;
  const std::string composed = predict::composed(text);
  if (!model_.is_category(composed)) return std::nullopt;
  return *respelled_.insert(composed).first;
}

Cell Batches::cell_of(std::string_view field) {
  const auto category = category_in(field);
  const bool is_category = category.has_value();
  const std::string_view text = trimmed(field);
  Cell cell(category.value_or(field));
  // A category such as "1,5" says nothing of the file's decimal mark.
  if (const auto number = is_category ? NumberReader(numbers_).read(text) : numbers_.read(text)) {
    cell.kind = Cell::Kind::Either;
    cell.number = *number;
  } else if (spells_missing(text)) {
    cell.kind = is_category ? Cell::Kind::Either : Cell::Kind::Number;
  }
  return cell;
}

bool Batches::next() {
  constexpr std::size_t kMostRows = 8192, kMostBytes = 4 << 20;
  std::size_t count = 0;
  for (std::size_t bytes = 0; (count < kMostRows && bytes < kMostBytes) || model_.couples_rows();) {
    if (count == records_.size()) records_.emplace_back();
    if (!reader_.next(records_[count])) {
      refuse_a_total(count != 0 ? records_[count - 1] : last_);
      break;
    }
    if (is_data(records_[count])) bytes += records_[count++].bytes();
  }
  if (count != 0) last_ = records_[count - 1];
  cells_.clear();
  for (std::size_t row = 0; row < count; ++row) {
    for (const std::size_t field : layout_.chosen) cells_.push_back(cell_of(records_[row][field]));
  }
  rows_.data = std::span<const Cell>(cells_);
  rows_.count = count;
  return count != 0;
}

Error Batches::located(const InputError& error) const {
  if (!error.row) return Error(error.what());
  const Record& record = records_.at(*error.row);
  if (!error.column) return Error(fmt::format("line {}: {}.", record.line, error.cause));
  const std::size_t field = layout_.chosen.at(*error.column);
  const bool is_text = cells_[*error.row * rows_.columns + *error.column].kind == Cell::Kind::Text;
  const std::string doubt = is_text ? numbers_.doubt_about(trimmed(record[field])) : "";
  return Error(fmt::format(
      "line {}, {}: {}.{}", record.line, layout_.place_of(field),
      doubt.empty() ? error.cause : doubt,
      is_utf8(record[field]) ? "" : " Name the file's encoding, as in --encoding cp1252."));
}

}  // namespace firkin::csv
