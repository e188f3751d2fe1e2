#pragma once
#include "firkin/nodes.h"

namespace firkin {

/// NaN is saved by name where a library may test for that very object.
inline bool is_named_nan(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Global) return false;
  const std::string name = GlobalNode(graph, id).dotted();
  return name == "numpy.nan" || name == "math.nan";
}

}  // namespace firkin
