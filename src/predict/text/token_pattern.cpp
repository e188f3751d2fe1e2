#include "predict/text/token_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <cctype>

#include "graph/text.h"
#include "models/invalid.h"
#include "predict/text/unicode.h"

namespace firkin::predict {
namespace {

/// Rewrites a pattern for PCRE2, whose own \w, \s and \b cover other characters than Python's.
class Translator {
 public:
  explicit Translator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {
    if (pattern.find("(?i)") == std::string_view::npos && skip("(?a)")) {
      word_ = "a-zA-Z0-9_";
      space_ = R"(\t-\r\x20)";
      digit_ = "0-9";
    }
    while (!rest_.empty()) {
      const char letter = take();
      letter == '\\' ? escape() : letter == '[' ? set() : plain(letter);
    }
  }

  std::string result;

 private:
  [[noreturn]] void refuse() const {
    unchecked("its token_pattern {} has no native form", firkin::quoted(pattern_));
  }

  char take() {
    if (rest_.empty()) refuse();
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// The members of \w, \s or \d, in either case. Empty for another escape.
  std::string_view class_named(char letter) const {
    const char lower = char(letter | 0x20);
    return std::isalpha(static_cast<unsigned char>(letter)) == 0 ? ""
           : lower == 'w'                                        ? word_
           : lower == 's'                                        ? space_
           : lower == 'd'                                        ? digit_
                                                                 : "";
  }

  /// An escape that stands for one character.
  std::string literal(char letter) {
    const std::size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    std::string code;
    while (code.size() < digits) code += take();
    if (digits != 0) return "\\x{" + code + "}";
    if (letter == 'v') return R"(\x0b)";
    const bool is_known = std::string_view("afnrt").find(letter) != std::string_view::npos;
    if (!is_known && std::isalnum(static_cast<unsigned char>(letter)) != 0) refuse();
    return {'\\', letter};
  }

  void escape() {
    const char letter = take();
    if (const std::string_view members = class_named(letter); !members.empty()) {
      result += fmt::format("[{}{}]", letter < 'a' ? "^" : "", members);
    } else if (letter == 'b') {
      result += fmt::format("(?:(?<=[{0}])(?![{0}])|(?<![{0}])(?=[{0}]))", word_);
    } else if (letter == 'B') {
      result += fmt::format("(?:(?<=[{0}])(?=[{0}])|(?<![{0}])(?![{0}]))", word_);
    } else {
      result += letter == 'A' ? "\\A" : letter == 'Z' ? "\\z" : literal(letter);
    }
  }

  /// A set cannot hold the opposite of several ranges, so \W and its like become alternatives.
  void set() {
    const bool is_negated = skip("^");
    std::string members, opposites;
    for (bool is_first = true; is_first || !skip("]"); is_first = false) {
      const char letter = take();
      if (letter != '\\') {
        if (std::string_view("[]^:.=").find(letter) != std::string_view::npos) members += '\\';
        members += letter;
      } else if (const char escaped = take(); class_named(escaped).empty()) {
        members += escaped == 'b' ? R"(\x08)" : literal(escaped);
      } else if (escaped >= 'a') {
        members += class_named(escaped);
      } else {
        opposites += fmt::format("|[^{}]", class_named(escaped));
      }
    }
    if (opposites.empty())
      return void(result += fmt::format("[{}{}]", is_negated ? "^" : "", members));
    const std::string any =
        members.empty() ? opposites.substr(1) : fmt::format("[{}]{}", members, opposites);
    result += is_negated ? fmt::format("(?:(?!{})(?s:.))", any) : fmt::format("(?:{})", any);
  }

  void plain(char letter) {
    if (letter == '{' && rest_.starts_with(',')) {
      const std::size_t end = rest_.find_first_not_of("0123456789", 1);
      return void(result += end != std::string_view::npos && rest_[end] == '}' ? "{0" : "\\{");
    }
    if (letter == '(' && skip("?u)")) return;
    result += letter;
    if (letter != '(' || (!rest_.starts_with('?') && !rest_.starts_with('*'))) return;
    constexpr std::array<std::string_view, 10> kKnown{"?:", "?=",  "?!",  "?<=", "?<!",
                                                      "?>", "?P<", "?s)", "?m)", "?i)"};
    for (const std::string_view known : kKnown) {
      if (skip(known)) return void(result += known);
    }
    refuse();
  }

  std::string_view pattern_, rest_;
  std::string_view word_ = R"(\p{L}\p{N}_)";
  std::string_view space_ = R"(\t-\r\x1c-\x20\x{85}\p{Z})";
  std::string_view digit_ = R"(\p{Nd})";
};

void find_words(std::string_view text, std::size_t shortest,
                std::vector<std::string_view>& tokens) {
  std::size_t start = 0, letters = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = at;
    if (is_word_letter(next_letter(text, at))) {
      ++letters;
      continue;
    }
    if (letters >= shortest) tokens.push_back(text.substr(start, end - start));
    start = at;
    letters = 0;
  }
  if (letters >= shortest) tokens.push_back(text.substr(start));
}

}  // namespace

TokenPattern::TokenPattern(std::string_view pattern) {
  const std::string_view bare = pattern.starts_with("(?u)") ? pattern.substr(4) : pattern;
  shortest_ = bare == R"(\b\w\w+\b)" ? 2 : bare == R"(\b\w+\b)" || bare == R"(\w+)" ? 1 : 0;
  if (shortest_ != 0) return;
  const std::string translated = Translator(pattern).result;
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                    PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &error, &place, nullptr);
  compiled_.reset(code, pcre2_code_free);
  std::uint32_t groups = 0;
  if (code != nullptr) pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
  if (code == nullptr || groups > 1)
    unchecked("its token_pattern {} has no native form", firkin::quoted(pattern));
  has_group_ = groups == 1;
}

bool TokenPattern::find_all(std::string_view text, std::vector<std::string_view>& tokens) const {
  if (shortest_ != 0) return find_words(text, shortest_, tokens), true;
  const auto* code = static_cast<const pcre2_code*>(compiled_.get());
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(2, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!match || !context) throw std::bad_alloc();
  constexpr std::uint32_t kHeapKibibytes = 256 << 10;
  pcre2_set_heap_limit(context.get(), kHeapKibibytes);
  const PCRE2_SIZE* spans = pcre2_get_ovector_pointer(match.get());
  const auto* subject = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
  std::size_t at = 0;
  for (std::uint32_t options = 0;; at = spans[1]) {
    const int found =
        pcre2_match(code, subject, text.size(), at, options, match.get(), context.get());
    if (found < 0) return found == PCRE2_ERROR_NOMATCH;
    const PCRE2_SIZE* token = spans + (has_group_ ? 2 : 0);
    tokens.push_back(has_group_ && found < 2 ? "" : text.substr(token[0], token[1] - token[0]));
    options = PCRE2_NO_UTF_CHECK | (spans[0] == spans[1] ? PCRE2_NOTEMPTY_ATSTART : 0);
  }
}

}  // namespace firkin::predict
