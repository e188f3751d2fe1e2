#pragma once
#include <string>
#include <vector>

#include "firkin/code.h"

// The parts of a class statement that are stored as data, written as one would write them.

namespace firkin {

/// Lines for above the statement: `@dataclass(...)`, and comments for the rest of the recipe.
std::string class_preamble(const Graph& graph, const CodeNode& cls);

/// The lines of its body, without indentation, that declare its docstring, enumeration members,
/// fields and the given attributes, which are names and values in turn.
std::vector<std::string> class_declarations(const Graph& graph, const CodeNode& cls,
                                            const std::vector<NodeId>& attributes);

}  // namespace firkin
