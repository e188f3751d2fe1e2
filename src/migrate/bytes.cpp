#include "migrate/bytes.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace firkin::migration {
namespace {

std::uint64_t read_bits(const std::byte* bytes, std::string_view code) {
  std::array<std::byte, 8> little{};
  if (code[0] == '>') {
    std::reverse_copy(bytes, bytes + width_of(code), little.begin());
  } else {
    std::copy_n(bytes, width_of(code), little.begin());
  }
  return std::bit_cast<std::uint64_t>(little);
}

std::int64_t whole(double number) {
  if (!(std::abs(number) < 0x1p63) || number != std::trunc(number)) {
    unchecked("it holds {} where firkin expects an integer", number);
  }
  return static_cast<std::int64_t>(number);
}

}  // namespace

bool is_numeric(std::string_view code) {
  if (code.size() != 3) return false;
  const std::string_view widths = code[1] == 'f' ? "48" : "1248";
  return std::string_view("biuf").find(code[1]) != std::string_view::npos &&
         widths.find(code[2]) != std::string_view::npos;
}

double read_number(const std::byte* bytes, std::string_view code) {
  if (code[1] == 'i' || code[1] == 'b') return static_cast<double>(read_integer(bytes, code));
  const std::uint64_t bits = read_bits(bytes, code);
  if (code[1] == 'u') return static_cast<double>(bits);
  return code[2] == '8' ? std::bit_cast<double>(bits)
                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::int64_t read_integer(const std::byte* bytes, std::string_view code) {
  if (code[1] == 'f') return whole(read_number(bytes, code));
  const std::uint64_t bits = read_bits(bytes, code);
  if (code[1] == 'b') return bits != 0 ? 1 : 0;
  if (code[1] == 'u') {
    if (bits > INT64_MAX) unchecked("it holds the integer {}, which is too large", bits);
    return static_cast<std::int64_t>(bits);
  }
  const auto unused = static_cast<int>(64 - 8 * width_of(code));
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

void write_number(std::byte* bytes, std::string_view code, double number) {
  if (code[1] != 'f') return write_integer(bytes, code, whole(number));
  const auto narrow = static_cast<float>(number);
  std::memcpy(bytes, code[2] == '8' ? static_cast<const void*>(&number) : &narrow, width_of(code));
}

void write_integer(std::byte* bytes, std::string_view code, std::int64_t number) {
  if (code[1] == 'f') return write_number(bytes, code, static_cast<double>(number));
  std::memcpy(bytes, &number, width_of(code));
  if (read_integer(bytes, code) != number) unchecked("{} does not fit the type {}", number, code);
}

}  // namespace firkin::migration
