#include "firkin/limits.h"

#include <fmt/core.h>

#include "firkin/error.h"

namespace firkin {

void throw_over_limit(const char* what, const char* limit, std::uint64_t allowed) {
  throw LimitError(
      fmt::format("{0} ({1} is {2}). If you expect that of this file, raise the limit with "
                  "limits=firkin.Limits({1}=...), or --limit {1}=... on the command line.",
                  what, limit, allowed));
}

}  // namespace firkin
