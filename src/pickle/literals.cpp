#include "pickle/literals.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin::pickle {
namespace {

[[noreturn]] void throw_too_large(const Limits& limits) {
  throw_over_limit("the model holds too large an integer", "max_int_bytes", limits.max_int_bytes);
}

/// Removes exactly `count` hexadecimal digits.
char32_t take_hex(std::string_view& text, std::size_t count) {
  std::uint32_t value = 0;
  const std::string_view digits = text.substr(0, count);
  const auto parsed = std::from_chars(digits.begin(), digits.end(), value, 16);
  if (digits.size() != count || parsed.ptr != digits.end()) {
    throw_bad_pickle("a string has a broken escape");
  }
  text.remove_prefix(count);
  return value;
}

/// `text` starts after a backslash, and is not empty.
void append_escaped(std::string& out, std::string_view& text) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const auto is_octal = [&] { return !text.empty() && text[0] >= '0' && text[0] <= '7'; };
  if (text[0] == 'x') {
    text.remove_prefix(1);
    out += static_cast<char>(take_hex(text, 2));
  } else if (const std::size_t at = kLetters.find(text[0]); at != std::string_view::npos) {
    text.remove_prefix(1);
    out += kMeanings[at];
  } else if (is_octal()) {
    int value = 0;
    for (int i = 0; i < 3 && is_octal(); ++i, text.remove_prefix(1))
      value = value * 8 + text[0] - '0';
    out += static_cast<char>(value);
  } else {
    out += '\\';
  }
}

}  // namespace

NodeId add_binary_int(Draft& draft, std::string_view bytes) {
  const auto negative_at = [&](std::size_t i) { return (bytes[i] & 0x80) != 0; };
  const bool negative = !bytes.empty() && negative_at(bytes.size() - 1);
  const char sign = negative ? '\xff' : '\0';
  while (bytes.size() > 1 && bytes.back() == sign && negative_at(bytes.size() - 2) == negative) {
    bytes.remove_suffix(1);
  }
  if (bytes.size() > sizeof(std::int64_t)) {
    if (bytes.size() > draft.budget().limits().max_int_bytes)
      throw_too_large(draft.budget().limits());
    return draft.graph().add_text(Kind::BigInt, bytes);
  }
  std::array<char, sizeof(std::int64_t)> wide{};
  wide.fill(sign);
  std::ranges::copy(bytes, wide.begin());
  return draft.graph().add_int(std::bit_cast<std::int64_t>(wide));
}

NodeId add_decimal_int(Draft& draft, std::string_view digits) {
  std::int64_t small = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), small);
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != digits.end()) {
    throw_bad_pickle(quoted(digits) + " is not an integer");
  }
  if (parsed.ec == std::errc()) return draft.graph().add_int(small);

  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative ? 1 : 0);
  if (digits.size() / 5 * 2 > draft.budget().limits().max_int_bytes) {
    throw_too_large(draft.budget().limits());
  }
  std::vector<std::uint32_t> limbs;
  for (; !digits.empty(); digits.remove_prefix(std::min<std::size_t>(9, digits.size()))) {
    std::uint64_t carry = 0;
    std::uint64_t scale = 1;
    for (const char digit : digits.substr(0, 9)) {
      carry = carry * 10 + static_cast<std::uint64_t>(digit - '0');
      scale *= 10;
    }
    // The work grows with the square of the length.
    draft.budget().spend_bytes(limbs.size() * sizeof(std::uint32_t));
    for (std::uint32_t& limb : limbs) {
      carry += limb * scale;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
    if (carry != 0) limbs.push_back(static_cast<std::uint32_t>(carry));
  }
  limbs.push_back(0);
  bool carry = true;
  for (std::uint32_t& limb : negative ? std::span(limbs) : std::span<std::uint32_t>()) {
    limb = ~limb + (carry ? 1 : 0);
    carry = carry && limb == 0;
  }
  return add_binary_int(draft, as_text(std::as_bytes(std::span(limbs))));
}

double parse_float(std::string_view text) {
  double value = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), value);
  if (parsed.ec != std::errc() || parsed.ptr != text.end()) {
    throw_bad_pickle(quoted(text) + " is not a number");
  }
  return value;
}

std::string unquote(std::string_view literal) {
  if (literal.size() < 2 || literal.front() != literal.back() ||
      (literal.front() != '\'' && literal.front() != '"')) {
    throw_bad_pickle("a string lacks its quotes");
  }
  std::string out;
  for (std::string_view text = literal.substr(1, literal.size() - 2); !text.empty();) {
    const char next = text[0];
    text.remove_prefix(1);
    if (next != '\\') {
      out += next;
    } else if (text.empty()) {
      throw_bad_pickle("a string has a broken escape");
    } else {
      append_escaped(out, text);
    }
  }
  return out;
}

std::string unescape_unicode(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  const auto take = [&] {
    const auto next = static_cast<unsigned char>(text[0]);
    text.remove_prefix(1);
    return next;
  };
  while (!text.empty()) {
    const unsigned char next = take();
    if (next != '\\' || text.empty()) {
      append_utf8(out, next);
    } else if (const unsigned char mark = take(); mark == 'u' || mark == 'U') {
      const char32_t code = take_hex(text, mark == 'u' ? 4 : 8);
      if (code > 0x10ffff) throw_bad_pickle("a string has a character beyond Unicode");
      append_utf8(out, code);
    } else {
      out += '\\';
      append_utf8(out, mark);
    }
  }
  return out;
}

std::optional<std::string> to_latin1(std::string_view text) {
  std::string out(text.size(), '\0');
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto next = static_cast<unsigned char>(text[i]);
    if (next >= 0x80) {
      if (next > 0xc3 || ++i == text.size()) return std::nullopt;
      next = static_cast<unsigned char>(next << 6 | (text[i] & 0x3f));
    }
    out[size++] = static_cast<char>(next);
  }
  out.resize(size);
  return out;
}

std::u32string to_utf32(std::string_view text) {
  std::u32string out;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if ((byte & 0xc0) == 0x80 && !out.empty()) {
      out.back() = out.back() << 6 | (byte & 0x3fU);
    } else {
      out += static_cast<char32_t>(byte & (0x7fU >> std::countl_one(byte)));
    }
  }
  return out;
}

}  // namespace firkin::pickle
