#pragma once
#include "firkin/graph.h"

namespace firkin {

/// Sorts the children of each of `sets` by their content, so that a set is written the same way
/// whatever the hash seed. Elements that differ only deep inside, or only in array data, keep their
/// order.
void sort_sets(Graph& graph, std::span<const NodeId> sets);

}  // namespace firkin
