#pragma once
#include <string>

#include "firkin/graph.h"

namespace firkin {

/// A value much as Python would write it, on one printable line. Text is shown in full up to
/// `room` characters in all; arrays are summed up, and what does not fit becomes "...".
std::string literal(const Graph& graph, NodeId id, std::size_t room = 4000);

}  // namespace firkin
