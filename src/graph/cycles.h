#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "firkin/graph.h"

namespace firkin {

/// Numbers the cycles of a graph. Nodes that can reach each other share a number above zero, and a
/// node that is on no cycle has zero.
std::vector<std::uint32_t> find_cycles(const Graph& graph);

/// Like `find_cycles`, but without looking inside stored code.
std::vector<std::uint32_t> find_data_cycles(const Graph& graph);

/// A node that cannot be made because it would have to exist first, such as an object that is one
/// of its own constructor's arguments.
std::optional<NodeId> find_unbuildable_cycle(const Graph& graph);

/// The children that must exist before `id` can. A list needs none: it can be filled later.
std::span<const NodeId> prerequisites(const Graph& graph, NodeId id);

}  // namespace firkin
