#pragma once
#include "firkin/limits.h"
#include "policy/listing.h"

// firkin's own walks are iterative and visit a shared node once. Python's are not, so what it would
// have to walk is measured first. Both functions throw LimitError.

namespace firkin {

/// Bounds the depth and the expanded size of the keys of `containers`: dicts, sets and objects.
void check_keys(const Graph& graph, const std::vector<NodeId>& containers, const Limits& limits);

/// Bounds the chains, from any of `starts`, of values that free each other by recursion.
void check_nesting(const Graph& graph, const Listing& listing, const std::vector<NodeId>& starts,
                   const Limits& limits);

}  // namespace firkin
