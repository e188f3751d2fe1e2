#pragma once
#include "firkin/limits.h"

// A value takes a byte or less of a file and tens of bytes of memory, so `max_bytes` bounds their
// number too. Else a few kilobytes could ask for gigabytes.

namespace firkin {

inline constexpr std::uint64_t kBytesOfAValue = 64;
/// So many are allowed however low `max_bytes` is.
inline constexpr std::uint64_t kValuesInAnyFile = 8 << 20;

/// How many values may be read from a file.
std::uint64_t most_values(const Limits& limits);
/// Names the limit that `most_values` came from.
[[noreturn]] void throw_too_many_values(const Limits& limits);

}  // namespace firkin
