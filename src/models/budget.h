#pragma once
#include "firkin/limits.h"

namespace firkin {

/// What the views over one graph may read, for a Ledger.
inline std::uint64_t ledger_budget(const Limits& limits) {
  return limits.max_bytes != 0 ? limits.max_bytes : std::uint64_t{16} << 30;
}

}  // namespace firkin
