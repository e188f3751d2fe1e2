#include "graph/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace firkin {
namespace {

/// Removes the first character from `text` and returns it. Removes nothing if it is broken.
std::optional<char32_t> take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) {
    text.remove_prefix(1);
    return first;
  }
  const std::size_t size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || text.size() < size) return std::nullopt;
  char32_t code = first & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[size] || code > 0x10ffff) return std::nullopt;
  text.remove_prefix(size);
  return code;
}

bool is_hidden(char32_t code) {
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  return code < 0x20 || within(0x7f, 0xa0) || code == 0xad || code == 0x61c ||
         within(0x200b, 0x200f) || within(0x2028, 0x202e) || within(0x2060, 0x206f) ||
         within(0xd800, 0xdfff) || code == 0xfeff || within(0xe0000, 0xe007f);
}

std::string escape(std::string_view text, std::size_t limit, std::string_view also) {
  std::string out;
  for (std::size_t count = 0; !text.empty(); ++count) {
    if (count == limit) return out + "...";
    const std::string_view before = text;
    const auto code = take_character(text);
    if (!code) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    } else if (*code == '\n') {
      out += "\\n";
    } else if (is_hidden(*code)) {
      const auto number = static_cast<std::uint32_t>(*code);
      out += number < 0x100     ? fmt::format("\\x{:02x}", number)
             : number < 0x10000 ? fmt::format("\\u{:04x}", number)
                                : fmt::format("\\U{:08x}", number);
    } else {
      if (also.find(before[0]) != std::string_view::npos) out += '\\';
      out += before.substr(0, before.size() - text.size());
    }
  }
  return out;
}

}  // namespace

bool is_utf8(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
  if (all_bits < 0x80) return true;
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string printable(std::string_view text, std::size_t limit) { return escape(text, limit, ""); }

std::string quoted(std::string_view text, std::size_t limit) {
  return "'" + escape(text, limit, "'\\") + "'";
}

void append_utf8(std::string& out, char32_t code) {
  if (code > 0x10ffff) code = 0xfffd;
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>((0xff80U >> tail) | (code >> (6 * tail))));
  while (tail-- > 0) out.push_back(static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3fU)));
}

bool is_identifier(std::string_view text) {
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) return false;
  while (!text.empty()) {
    const auto code = take_character(text);
    if (!code || is_hidden(*code)) return false;
    const char32_t lower = *code | 0x20;
    const bool ascii_word =
        (lower >= 'a' && lower <= 'z') || (*code >= '0' && *code <= '9') || *code == '_';
    if (*code < 0x80 && !ascii_word) return false;
  }
  return true;
}

bool is_importable_name(std::string_view text) {
  const auto dot = text.find('.');
  if (dot == 0 || dot == std::string_view::npos || text.ends_with('.') ||
      text.find("..") != std::string_view::npos) {
    return false;
  }
  std::string joined = "_" + std::string(text);
  std::erase_if(joined, [](char c) { return c == '.' || c == '-'; });
  return is_identifier(joined);
}

bool is_special_name(std::string_view text) {
  return text.size() > 4 && text.starts_with("__") && text.ends_with("__");
}

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  auto value = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (value < 999.95) return fmt::format("{:.1f} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.1f} TB", value);
}

}  // namespace firkin
