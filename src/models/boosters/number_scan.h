#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace firkin {

/// Counts the numbers in `text` without converting them, 64 bytes at a time. They are separated by
/// spaces and match `-?D(\.D)?(e[+-]D)?`, or just `-?D` if `whole`, where D is one or more digits.
/// Returns nothing if `text` holds anything else, or a number of over 63 characters.
std::optional<std::size_t> count_decimals(std::string_view text, bool whole);

/// The quick way to read a usual list. Returns true only if `text` is exactly enough integers to
/// fill `numbers`, each of up to four digits. False does not mean that the list is wrong.
bool read_small_integers(std::string_view text, std::span<std::int32_t> numbers);

}  // namespace firkin
