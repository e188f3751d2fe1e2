#pragma once
#include <string>

#include "firkin/graph.h"

namespace firkin {

/// One short, printable line about a node: a scalar's value, a container's size, an array's dtype
/// and shape, or an object's type. Reads no array data.
std::string describe(const Graph& graph, NodeId id);

/// The dotted name of what makes the Object `id`, which is its class in all but odd cases.
std::string maker_name(const Graph& graph, NodeId id);

}  // namespace firkin
