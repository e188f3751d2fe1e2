#pragma once
#include <string>
#include <string_view>

#include "graph/text.h"

// What Python's str and re do with characters. Text is UTF-8, and may hold surrogates.

namespace firkin::predict {

/// The character at `at`, which moves past it. The text must have passed `is_utf8`.
char32_t next_letter(std::string_view text, std::size_t& at);

bool is_ascii(std::string_view text);
/// `\w` and `\s`.
bool is_word_letter(char32_t letter);
bool is_space(char32_t letter);

std::string lowered(std::string_view text);
/// In the normal form NFKD.
std::u32string decomposed(std::string_view text);
/// In the normal form NFC. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);
bool is_combining(char32_t letter);

}  // namespace firkin::predict
