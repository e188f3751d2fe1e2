#pragma once
#include "models/elements.h"

namespace firkin::migration {

/// Whether the type string `code` is that of a bool, an integer, a float32 or a float64.
bool is_numeric(std::string_view code);

/// The number at `bytes`, whose type string `is_numeric`, in either byte order.
double read_number(const std::byte* bytes, std::string_view code);
/// Likewise. Throws UncheckedModel for a number that is not a whole one within 64 bits.
std::int64_t read_integer(const std::byte* bytes, std::string_view code);

/// Stores a number under a little-endian type string that `is_numeric`. Throws UncheckedModel if an
/// integer type cannot hold it.
void write_number(std::byte* bytes, std::string_view code, double number);
void write_integer(std::byte* bytes, std::string_view code, std::int64_t number);

inline std::size_t width_of(std::string_view code) {
  return static_cast<std::size_t>(code[2] - '0');
}

}  // namespace firkin::migration
