#include "cli/csv/opening.h"

#include <algorithm>
#include <map>

namespace firkin::csv {
namespace {

/// Excel's "sep=;" on the first line.
char declared_delimiter(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  return text.starts_with("sep=") && text.size() > 5 &&
                 std::string_view("\"\r\n").find(text[5]) != std::string_view::npos
             ? text[4]
             : '\0';
}

void read_ahead(TextStream& stream) {
  constexpr std::ptrdiff_t kLines = 40;
  constexpr std::size_t kMost = 32 << 20;
  const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
  while (!stream.is_at_end() && stream.pending().size() < kMost &&
         std::ranges::count_if(stream.pending(), ends_line) < kLines)
    stream.fill();
}

}  // namespace

Opening::Opening(std::string_view text, bool is_all, char divider) : delimiter(divider) {
  constexpr std::size_t kMostRows = 1000;
  const bool is_declared = declared_delimiter(text) != 0;
  std::map<std::size_t, std::size_t> counts;
  Record record;
  for (std::uint64_t line = 1; !text.empty() && records.size() < kMostRows; line += record.lines) {
    const std::size_t size = record.parse(text, is_all, delimiter);
    if (size == 0) break;
    text.remove_prefix(size);
    record.line = line;
    if (record.is_blank() || (is_declared && line == 1)) continue;
    records.push_back(record);
    counts[record.size()] += record.fault == nullptr ? 1 : 0;
  }
  for (const auto& [size, count] : counts) {
    if (fields == 0 || count >= counts[fields]) fields = size;
  }
  if (!records.empty()) regularity = double(counts[fields]) / double(records.size());
}

std::vector<Opening> read_openings(TextStream& stream, char given, std::size_t width) {
  read_ahead(stream);
  const auto divided_by = [&](char delimiter) {
    return Opening(stream.pending(), stream.is_at_end(), delimiter);
  };
  if (given == 0) given = declared_delimiter(stream.pending());
  if (given != 0) return {divided_by(given)};
  std::vector<Opening> all;
  // Commas may be decimal, so they come after the marks that can only be delimiters.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (Opening found = divided_by(delimiter); found.fields > 1) all.push_back(std::move(found));
  }
  std::ranges::stable_sort(all, std::greater(), [&](const Opening& it) {
    return std::pair(it.fields >= width, it.regularity);
  });
  if (width > 1) all.push_back(divided_by(' '));
  // A header without the mark shows that the marks below it are part of the values.
  Opening whole = divided_by(kNoDelimiter);
  const auto is_divided = [](const Opening& it) {
    return it.regularity == 1 || it.fields > 2 ||
           (!it.records.empty() && it.records[0].size() == it.fields);
  };
  const bool comes_first = width <= 1 && (all.empty() || !is_divided(all[0]));
  all.insert(comes_first ? all.begin() : all.end(), std::move(whole));
  return all;
}

}  // namespace firkin::csv
