#include "firkin/limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "firkin/error.h"
#include "graph/value_limit.h"

namespace firkin {

void throw_over_limit(const char* what, const char* limit, std::uint64_t allowed) {
  throw LimitError(
      fmt::format("{0} ({1} is {2}). If you expect that of this file, raise the limit with "
                  "limits=firkin.Limits({1}=...), or --limit {1}=... on the command line.",
                  what, limit, allowed));
}

std::uint64_t most_values(const Limits& limits) {
  if (limits.max_bytes == 0) return limits.max_nodes;
  return std::min(limits.max_nodes, std::max(kValuesInAnyFile, limits.max_bytes / kBytesOfAValue));
}

void throw_too_many_values(const Limits& limits) {
  if (most_values(limits) == limits.max_nodes)
    throw_over_limit("the model has too many values", "max_nodes", limits.max_nodes);
  throw_over_limit("the model's values would take too much memory", "max_bytes", limits.max_bytes);
}

}  // namespace firkin
