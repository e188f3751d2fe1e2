#pragma once
#include "firkin/graph.h"

namespace firkin {

/// Throws CorruptFileError unless each structured node has the children that its kind demands,
/// each dtype adds up and each array lies within its storage. Every source of graphs that reads a
/// file calls this; the classes in firkin/nodes.h rely on it. Reads no array data.
void check_well_formed(const Graph& graph);

}  // namespace firkin
