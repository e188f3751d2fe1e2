#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "pickle/draft.h"

// The ways in which a pickle spells numbers and strings. Each throws for a spelling that is broken.

namespace firkin::pickle {

/// From two's complement, low byte first.
NodeId add_binary_int(Draft& draft, std::string_view bytes);
/// From decimal digits, perhaps with a sign.
NodeId add_decimal_int(Draft& draft, std::string_view digits);
double parse_float(std::string_view text);

/// The bytes of a Python 2 `str`, from its `repr`.
std::string unquote(std::string_view literal);
/// UTF-8 from the codec raw-unicode-escape.
std::string unescape_unicode(std::string_view text);

/// Nothing if a character of the UTF-8 `text` is beyond Latin-1.
std::optional<std::string> to_latin1(std::string_view text);
/// The characters of valid UTF-8.
std::u32string to_utf32(std::string_view text);

}  // namespace firkin::pickle
