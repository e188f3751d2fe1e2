#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "graph/paths.h"

namespace firkin {

/// One place in a model: `member` of the node `holder`.
struct Place {
  NodeId holder;
  Member member;
};

/// The places at `pattern` that can hold None instead. A pattern is a path as `Paths` writes it,
/// with or without "model", in which `*` stands for any text, or within brackets for any key.
std::vector<Place> find_places(const Graph& graph, std::string_view pattern);

/// Patterns that together take `targets[i]` out of the model, for each `i`. None for a target that
/// the model cannot do without, such as its own class.
std::vector<std::vector<std::string>> patterns_excluding(const Graph& graph, const Paths& paths,
                                                         const std::vector<NodeId>& targets);

}  // namespace firkin
