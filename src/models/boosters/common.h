#pragma once
#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "graph/parsing.h"
#include "models/invalid.h"

namespace firkin {

/// Both libraries recurse once a level to dump or explain a tree, and size a buffer by the square
/// of the depth in 32 bits. This depth fits a stack of 2 MiB; trained trees stay far below it.
inline constexpr int kMaxBoosterDepth = 2000;

/// Both libraries allocate by the number of outputs, which costs a file only a few digits.
inline constexpr std::int64_t kMaxBoosterOutputs = 1 << 20;

/// Text from a file, made short and safe to print.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

inline void check_booster_depth(int depth) {
  if (depth > kMaxBoosterDepth) {
    unchecked("there are more than {} levels, which could overflow the stack", kMaxBoosterDepth);
  }
}

/// Calls `read`, and adds the tree's number to whatever it finds wrong.
template <class Read>
auto in_booster_tree(std::size_t index, const Read& read) {
  try {
    return read();
  } catch (const InvalidModel& error) {
    invalid("in tree {}, {}", index, error.what());
  } catch (const UncheckedModel& error) {
    unchecked("in tree {}, {}", index, error.what());
  }
}

}  // namespace firkin
