#include "cli/csv/header.h"

#include <algorithm>
#include <cmath>

#include "cli/csv/numbers.h"
#include "graph/parsing.h"
#include "predict/matching.h"

namespace firkin::csv {
namespace {

constexpr std::size_t kMostTitles = 30;

bool is_value(std::string_view field, const Model& model) {
  const std::string_view text = trimmed(field);
  return !text.empty() &&
         (spelled_number(text) || model.is_category(field) || model.is_category(text));
}

bool has_values(const Record& record, const Model& model) {
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (is_value(record[i], model)) return true;
  }
  return false;
}

bool is_all_missing(const Record& record) {
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (!spells_missing(trimmed(record[i]))) return false;
  }
  return true;
}

/// As pandas labels the columns of an array: 0, 1, 2, perhaps after an index with no name.
bool counts_up(const Record& record) {
  const std::size_t first = trimmed(record[0]).empty() ? 1 : 0;
  for (std::size_t i = first; i < record.used(); ++i) {
    if (trimmed(record[i]) != std::to_string(i - first)) return false;
  }
  return record.used() > first + 1;
}

bool has_fractions(const Record& record) {
  for (std::size_t i = 0; i < record.size(); ++i) {
    const auto found = spelled_number(trimmed(record[i]));
    if (found && (found->mark != 0 || found->doubtful_mark != 0)) return true;
  }
  return false;
}

/// A title starts with words, and leaves the table's last columns empty.
bool is_title(const Record& record, std::size_t width, const Model& model) {
  const bool starts_with_words = !is_value(record[0], model) && !spells_missing(trimmed(record[0]));
  return starts_with_words && record.used() < width &&
         (2 * record.used() <= width || !has_values(record, model));
}

[[noreturn]] void cannot_tell(const Record& record) {
  throw Error(fmt::format(
      "line {} could be a header or a row of data. Say which, with --header or --no-header.",
      record.line));
}

std::optional<std::size_t> header_of_documents(const Opening& opening, bool is_certain) {
  constexpr std::array kUsualNames{"text",    "document", "message", "review",
                                   "comment", "body",     "content", "sentence"};
  for (std::size_t i = 0; i < std::min<std::size_t>(opening.records.size(), 4); ++i) {
    const Record& record = opening.records[i];
    for (std::size_t field = 0; field < record.size(); ++field) {
      if (is_among(predict::loosened(record[field]), kUsualNames)) return i;
    }
  }
  if (!is_certain) cannot_tell(opening.records[0]);
  return 0;
}

}  // namespace

std::vector<std::string> names_in(const Record& header) {
  std::vector<std::string> names(header.used());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = trimmed(header[i]);
  // numpy writes its header as a comment.
  if (!names.empty() && names[0].starts_with("# ")) names[0].erase(0, 2);
  if (header.delimiter() == ' ' && names.size() > 1 && names[0] == "#") names.erase(names.begin());
  return names;
}

std::size_t count_names(const Record& record, const std::vector<std::string>& wanted) {
  std::set<std::string> held{predict::loosened(record[0])};
  for (const std::string& name : names_in(record)) held.insert(predict::loosened(name));
  return std::ranges::count_if(
      wanted, [&](const std::string& name) { return !name.empty() && held.contains(name); });
}

std::size_t skip_titles(const Opening& opening, const Model& model) {
  std::size_t width = 0;
  for (const Record& record : opening.records)
    width = std::max(width, std::min(record.used(), opening.fields));
  std::size_t first = 0;
  while (first < kMostTitles && first + 1 < opening.records.size() &&
         is_title(opening.records[first], width, model))
    ++first;
  return first;
}

std::optional<std::size_t> find_header(const Opening& opening, const Model& model,
                                       bool is_certain) {
  if (model.takes_documents()) return header_of_documents(opening, is_certain);
  const std::size_t first = skip_titles(opening, model);
  const Record& record = opening.records[first];
  if (is_certain) return first;
  if (counts_up(record)) {
    if (!trimmed(record[0]).empty() && !std::ranges::any_of(opening.records, has_fractions))
      cannot_tell(record);
    return first;
  }
  if (has_values(record, model) || is_all_missing(record)) return std::nullopt;
  return first;
}

}  // namespace firkin::csv
