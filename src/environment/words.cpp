#include "environment/words.h"

#include "graph/parsing.h"

namespace firkin::environments {
namespace {

constexpr std::size_t kLongest = 100;
constexpr std::string_view kDigits = "0123456789";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char lowered(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }
bool is_alphanumeric(char letter) {
  return is_digit(letter) || (lowered(letter) >= 'a' && lowered(letter) <= 'z');
}

/// Moves past `prefix` and the digits after it, if there are both.
bool skip_number(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix) || text.size() == prefix.size() || !is_digit(text[prefix.size()]))
    return false;
  text.remove_prefix(std::min(text.find_first_not_of(kDigits, prefix.size()), text.size()));
  return true;
}

}  // namespace

std::string normalized(std::string_view name) {
  if (name.empty() || name.size() > kLongest || !is_alphanumeric(name.front()) ||
      !is_alphanumeric(name.back()))
    return "";
  std::string made;
  for (const char letter : name) {
    if (is_alphanumeric(letter)) {
      made += lowered(letter);
    } else if (letter != '-' && letter != '_' && letter != '.') {
      return "";
    } else if (made.back() != '-') {
      made += '-';
    }
  }
  return made;
}

bool is_version(std::string_view text) {
  if (text.size() > kLongest || !skip_number(text, "")) return false;
  skip_number(text, "!");
  while (skip_number(text, ".")) {
  }
  if (!skip_number(text, "a") && !skip_number(text, "b")) skip_number(text, "rc");
  skip_number(text, ".post");
  skip_number(text, ".dev");
  return text.empty() || (text[0] == '+' && !normalized(text.substr(1)).empty());
}

bool is_plain_word(std::string_view text) {
  if (text.empty() || text.size() > kLongest || !(is_alphanumeric(text[0]) || text[0] == '_'))
    return false;
  // conda takes a word with one of these endings for a file.
  for (const std::string_view ending : {".conda", ".bz2", ".json", ".txt", ".yaml", ".yml"}) {
    if (text.ends_with(ending)) return false;
  }
  return std::ranges::all_of(text, [](char letter) {
    return is_alphanumeric(letter) || consists_of({&letter, 1}, "._+!-");
  });
}

std::vector<int> release_of(std::string_view version) {
  std::vector<int> numbers;
  while (true) {
    const std::size_t end = std::min(version.find_first_not_of(kDigits), version.size());
    const auto number = parse_number<int>(version.substr(0, end));
    if (!number) return numbers;
    numbers.push_back(*number);
    if (end == version.size() || version[end] != '.') return numbers;
    version.remove_prefix(end + 1);
  }
}

bool satisfies(std::string_view version, std::string_view constraint) {
  if (constraint.starts_with("==")) return version == constraint.substr(2);
  const std::vector<int> release = release_of(version);
  while (!constraint.empty()) {
    const bool is_floor = constraint.starts_with(">=");
    if ((release >= release_of(constraint.substr(is_floor ? 2 : 1))) != is_floor) return false;
    constraint.remove_prefix(std::min(constraint.find(','), constraint.size() - 1) + 1);
  }
  return true;
}

}  // namespace firkin::environments
