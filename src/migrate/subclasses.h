#pragma once
#include <string>

#include "firkin/graph.h"

namespace firkin::migration {

/// Whether the class `callee`, a Global or Code, is scikit-learn's own or from `firkin.compat`.
bool is_library_class(const Graph& graph, NodeId callee);

/// The first scikit-learn class, other than a mere interface, among the bases that the stored class
/// `code` lists. Empty if there is none.
std::string stored_base(const Graph& graph, NodeId code);

}  // namespace firkin::migration
