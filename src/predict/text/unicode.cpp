#include "predict/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>

namespace firkin::predict {
namespace {

utf8proc_category_t category_of(char32_t letter) {
  return utf8proc_category(static_cast<std::int32_t>(letter));
}

int combining_class(char32_t letter) {
  return utf8proc_get_property(static_cast<std::int32_t>(letter))->combining_class;
}

bool is_cased(char32_t letter) {
  const auto code = static_cast<std::int32_t>(letter);
  return (category_of(letter) >= UTF8PROC_CATEGORY_LU &&
          category_of(letter) <= UTF8PROC_CATEGORY_LT) ||
         utf8proc_tolower(code) != code || utf8proc_toupper(code) != code || letter == U'ª' ||
         letter == U'º';
}

bool is_case_ignorable(char32_t letter) {
  constexpr std::u32string_view kWithinWords =
      U"'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a";
  constexpr std::array kCategories{UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME, UTF8PROC_CATEGORY_CF,
                                   UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_SK};
  return std::ranges::count(kCategories, category_of(letter)) != 0 ||
         kWithinWords.find(letter) != kWithinWords.npos;
}

bool is_cased_next(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    const char32_t letter = next_letter(text, at);
    if (!is_case_ignorable(letter)) return is_cased(letter);
  }
  return false;
}

}  // namespace

// utf8proc's own decoder refuses surrogates.
char32_t next_letter(std::string_view text, std::size_t& at) {
  const auto first = static_cast<std::uint8_t>(text[at++]);
  const int size = std::countl_one(first);
  char32_t letter = first & (0x7fU >> size);
  for (int i = 1; i < size && at < text.size(); ++i) letter = letter << 6 | (text[at++] & 0x3f);
  return letter;
}

bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
}

bool is_word_letter(char32_t letter) {
  if (letter < 0x80) return (letter | 0x20) - U'a' < 26 || letter - U'0' < 10 || letter == U'_';
  const utf8proc_category_t category = category_of(letter);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

bool is_space(char32_t letter) {
  if (letter < 0x80) return (letter >= 9 && letter <= 13) || (letter >= 0x1c && letter <= 0x20);
  return letter == 0x85 || (category_of(letter) >= UTF8PROC_CATEGORY_ZS &&
                            category_of(letter) <= UTF8PROC_CATEGORY_ZP);
}

std::string lowered(std::string_view text) {
  std::string lower;
  lower.reserve(text.size());
  if (is_ascii(text)) {
    for (const char byte : text) lower += byte >= 'A' && byte <= 'Z' ? char(byte | 0x20) : byte;
    return lower;
  }
  bool follows_cased = false;
  for (std::size_t at = 0; at < text.size();) {
    const char32_t letter = next_letter(text, at);
    const bool ends_word = letter == U'Σ' && follows_cased && !is_cased_next(text, at);
    append_utf8(lower, ends_word ? U'ς'
                                 : static_cast<char32_t>(
                                       utf8proc_tolower(static_cast<std::int32_t>(letter))));
    if (letter == U'İ') append_utf8(lower, U'\u0307');
    if (!is_case_ignorable(letter)) follows_cased = is_cased(letter);
  }
  return lower;
}

std::u32string decomposed(std::string_view text) {
  std::u32string letters;
  std::array<std::int32_t, 32> parts{};
  for (std::size_t at = 0; at < text.size();) {
    const auto size = utf8proc_decompose_char(
        static_cast<std::int32_t>(next_letter(text, at)), parts.data(), parts.size(),
        utf8proc_option_t(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT), nullptr);
    letters.append(parts.begin(),
                   parts.begin() + std::clamp<std::ptrdiff_t>(size, 0, parts.size()));
  }
  for (auto run = letters.begin(); run != letters.end();) {
    run = std::find_if(run, letters.end(), is_combining);
    const auto end = std::find_if_not(run, letters.end(), is_combining);
    std::ranges::stable_sort(run, end, {}, combining_class);
    run = end;
  }
  return letters;
}

std::string composed(std::string_view text) {
  utf8proc_uint8_t* made = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &made,
                   utf8proc_option_t(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(made, std::free);
  return size < 0 ? std::string(text) : std::string(made, made + size);
}

bool is_combining(char32_t letter) { return combining_class(letter) != 0; }

}  // namespace firkin::predict
