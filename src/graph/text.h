#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace firkin {

/// Whether `text` is UTF-8. Surrogates count as characters, since Python's strings can hold them.
bool is_utf8(std::string_view text);

/// Surrogates are written too, and a code beyond Unicode becomes U+FFFD.
void append_utf8(std::string& out, char32_t code);

/// `text` made safe for a terminal: control characters, invisible and direction-changing marks and
/// broken UTF-8 become escapes. Text beyond `limit` characters becomes "...".
std::string printable(std::string_view text, std::size_t limit = 200);

/// `printable`, in quotes, as Python would write the string.
std::string quoted(std::string_view text, std::size_t limit = 60);

/// Whether `text` could follow a dot in Python. Any printable non-ASCII letter is accepted.
bool is_identifier(std::string_view text);

/// Whether `text` is a module's name and a name within it, joined by dots. A module is named after
/// its file, so a part may also start with a digit or hold a hyphen.
bool is_importable_name(std::string_view text);

/// Whether `text` is like `__this__`, a name that Python and numpy look up for their protocols.
bool is_special_name(std::string_view text);

/// A size for people, such as "23.5 MB".
std::string human_size(std::uint64_t bytes);

}  // namespace firkin
