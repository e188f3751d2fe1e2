#include "cli/csv/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "graph/text.h"

namespace firkin::csv {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

bool is_any_case_of(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {},
                            [](char it) { return it >= 'A' && it <= 'Z' ? char(it + 32) : it; });
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), value);
  if (parsed.ptr != text.end() || parsed.ec == std::errc::invalid_argument || value != value)
    return std::nullopt;
  if (parsed.ec == std::errc()) return value;
  // Too small for a double is zero, but too large is no number.
  return text.find("e-") != kNowhere || text.find("E-") != kNowhere ? std::optional(0.0)
                                                                    : std::nullopt;
}

/// Whether the digits are as in 1,234,567, or as India writes 12,34,567.
bool is_grouped(std::string_view digits, char mark) {
  const std::size_t first = digits.find(mark);
  if (first == 0 || first > 3 || digits[0] == '0' || digits.size() - digits.rfind(mark) != 4)
    return false;
  for (std::size_t at = first, next = 0; (next = digits.find(mark, at + 1)) != kNowhere;
       at = next) {
    if (next - at != 4 && !(next - at == 3 && mark == ',')) return false;
  }
  return std::ranges::all_of(digits, [&](char it) { return it == mark || is_digit(it); });
}

/// With each mark that can only group digits as a space.
std::string with_spaces(std::string_view text) {
  std::string made(text);
  for (const std::string_view mark : {"'", "\u2019", "\u00A0", "\u202F", "\u2009"}) {
    for (std::size_t at = 0; (at = made.find(mark, at)) != kNowhere;)
      made.replace(at, mark.size(), " ");
  }
  return made;
}

/// `decimal` may be absent from the text, and `group` too.
std::optional<double> number_with(std::string text, char decimal, char group) {
  const std::size_t whole = std::min(text.find(decimal), text.size());
  if (text.find(group) != kNowhere) {
    if (text.find(group, whole) != kNowhere ||
        !is_grouped(std::string_view(text).substr(0, whole), group))
      return std::nullopt;
    std::erase(text, group);
  }
  std::ranges::replace(text, decimal, '.');
  return plain_number(text);
}

std::optional<Spelling> unsigned_number(std::string_view text) {
  constexpr std::size_t kLongest = 1100, kLongestDoubtful = 7;
  if (text.empty() || text.size() > kLongest || text[0] == '-') return std::nullopt;
  const auto plain = plain_number(text);
  const std::size_t point = text.find('.');
  if (plain && (point == kNowhere || text.size() > kLongestDoubtful || !is_grouped(text, '.')))
    return Spelling{*plain, point == kNowhere ? '\0' : '.'};
  if (!is_digit(text[0]) && text[0] != ',') return std::nullopt;

  const std::string spaced = with_spaces(text);
  const std::size_t last = spaced.find_last_of(".,");
  const char mark = last == kNowhere ? '.' : spaced[last];
  const auto as_decimal =
      number_with(spaced, mark, spaced.find(' ') != kNowhere ? ' ' : other_mark(mark));
  if (last == kNowhere || !is_grouped(spaced, mark))
    return as_decimal ? std::optional(Spelling{*as_decimal, last == kNowhere ? '\0' : mark})
                      : std::nullopt;
  const auto as_whole = number_with(spaced, other_mark(mark), mark);
  if (!as_whole) return std::nullopt;
  return as_decimal ? Spelling{*as_decimal, 0, mark, *as_whole}
                    : Spelling{*as_whole, other_mark(mark)};
}

}  // namespace

std::optional<Spelling> spelled_number(std::string_view text) {
  constexpr std::string_view kMinus = "\u2212";
  const std::size_t minus = text.starts_with('-')      ? 1
                            : text.starts_with(kMinus) ? kMinus.size()
                                                       : 0;
  auto found = unsigned_number(text.substr(text.starts_with('+') ? 1 : minus));
  if (found && minus != 0) {
    found->value = -found->value;
    found->if_grouped = -found->if_grouped;
  }
  if (found) return found;
  if (is_any_case_of(text, "true")) return Spelling{1};
  return is_any_case_of(text, "false") ? std::optional(Spelling{0}) : std::nullopt;
}

bool spells_missing(std::string_view text) {
  constexpr std::array<std::string_view, 21> kSpellings{
      "",    "na",  "n/a",  "n.a.",    "nan", "-nan", "null", "(null)", "none", "nil", "#n/a",
      "#na", "#nv", "<na>", "missing", "?",   "-",    "--",   "\u2013", ".",    "\\n"};
  return std::ranges::any_of(kSpellings,
                             [&](std::string_view it) { return is_any_case_of(text, it); });
}

void NumberReader::study(std::string_view text) {
  const auto found = is_given_ ? std::nullopt : spelled_number(text);
  if (!found || found->mark == 0) return;
  is_mixed_ |= mark_ != 0 && mark_ != found->mark;
  mark_ = found->mark;
}

std::optional<double> NumberReader::read(std::string_view text) {
  const auto found = spelled_number(text);
  if (!found) return std::nullopt;
  if (found->doubtful_mark == 0) {
    if (mark_ == 0) mark_ = found->mark;
    return found->mark == 0 || found->mark == mark_ || is_mixed_ ? std::optional(found->value)
                                                                 : std::nullopt;
  }
  // Semicolons are a sign of decimal commas. Elsewhere a point is decimal until one is seen.
  if (mark_ == 0 && found->doubtful_mark == '.' && delimiter_ != ';') mark_ = '.';
  if (mark_ == 0 || is_mixed_) return std::nullopt;
  return found->doubtful_mark == mark_ ? found->value : found->if_grouped;
}

std::string NumberReader::doubt_about(std::string_view text) const {
  const auto found = spelled_number(text);
  if (!found) return "";
  if (found->doubtful_mark == 0) {
    return fmt::format("{} does not have the decimal mark '{}' {}. Write all numbers alike",
                       quoted(text), mark_,
                       is_given_ ? "that was asked for" : "of the rows before it");
  }
  return fmt::format(
      "{} could be {} or {}. Say which mark is decimal, with --decimal point or --decimal comma",
      quoted(text), found->value, found->if_grouped);
}

}  // namespace firkin::csv
