#pragma once
#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

// Small tests of untrusted text.

namespace firkin {

/// Equality, without a call to memcmp for most names that differ.
inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a.front() == b.front() && a == b));
}

template <class Names>
bool is_among(std::string_view name, const Names& names) {
  return std::ranges::any_of(names, [&](std::string_view known) { return same_name(name, known); });
}

inline bool consists_of(std::string_view text, std::string_view alphabet) {
  return text.find_first_not_of(alphabet) == std::string_view::npos;
}

/// The number that is the whole of `text`, if there is one and it fits `T`.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace firkin
