#pragma once
#include <algorithm>

#include "firkin/graph.h"
#include "firkin/limits.h"

namespace firkin {

/// The default of `max_bytes` for all but small files and huge ones.
inline constexpr std::uint64_t kUsualBytes = std::uint64_t{16} << 30;

/// What the views over one graph may read, for a Ledger.
inline std::uint64_t ledger_budget(const Limits& limits) {
  return limits.max_bytes != 0 ? limits.max_bytes : kUsualBytes;
}

/// For work that reads all of a model's arrays, however large. Each byte is looked at a few times,
/// and a narrow element counts as a wide one.
inline std::uint64_t add_arrays_to(std::uint64_t budget, const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.in_buffer(id))
      budget += std::min(8 * std::uint64_t{graph.buffer(id)->size()}, UINT64_MAX - budget);
  }
  return budget;
}

}  // namespace firkin
