#pragma once
#include <string_view>

#include "firkin/graph.h"

namespace firkin {

/// The node at a path such as "['encoder']" or ".steps[0][1]", which may start with "model". Paths
/// follow what was saved, as `outline` shows it. Throws Error, with the members that do exist.
NodeId select(const Graph& graph, std::string_view path);

}  // namespace firkin
