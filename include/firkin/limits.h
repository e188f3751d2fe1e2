#pragma once
#include <array>
#include <cstdint>
#include <utility>

namespace firkin {

/// The budget of one load. A file that exceeds any part raises LimitError, which names that part.
struct Limits {
  /// Bytes after decompression. 0 means a default that grows with the file, from 512 MiB.
  std::uint64_t max_bytes = 0;
  /// Values in the model, where an array of numbers counts as a few.
  std::uint64_t max_nodes = 200'000'000;
  /// Levels from the root to the deepest value. Walks are iterative, so this bounds only memory.
  std::uint64_t max_depth = 20'000'000;
  /// Levels of the things that Python itself walks by recursion, where more could overflow its
  /// stack: keys while they are hashed, and object arrays and the like while they are freed.
  std::uint64_t max_nesting = 500;
  /// Bytes in one integer. Arithmetic on integers takes more than linear time.
  std::uint64_t max_int_bytes = 1 << 20;
  /// Values in one key with its shared parts counted each time, as Python does to hash it.
  std::uint64_t max_key_size = 1 << 20;
  /// Keys with one hash in one dict or set. Inserting them takes quadratic time.
  std::uint64_t max_equal_hashes = 1'000;
};

/// Each limit by name, for the command line and the Python package.
inline constexpr std::array<std::pair<const char*, std::uint64_t Limits::*>, 7> kLimitFields{{
    {"max_bytes", &Limits::max_bytes},
    {"max_nodes", &Limits::max_nodes},
    {"max_depth", &Limits::max_depth},
    {"max_nesting", &Limits::max_nesting},
    {"max_int_bytes", &Limits::max_int_bytes},
    {"max_key_size", &Limits::max_key_size},
    {"max_equal_hashes", &Limits::max_equal_hashes},
}};

/// Throws the LimitError for `limit`, a field of Limits whose value is `allowed`.
[[noreturn]] void throw_over_limit(const char* what, const char* limit, std::uint64_t allowed);

}  // namespace firkin
