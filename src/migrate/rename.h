#pragma once
#include <map>
#include <string>

#include "firkin/graph.h"

namespace firkin {

/// From the dotted name of a class, function, module or package to its new one. In a new name, a
/// colon may mark where the module ends, which is otherwise taken to be at the last dot.
using Renames = std::map<std::string, std::string, std::less<>>;

/// Gives each class and function in a well-formed graph its new name, dropping any stored code of
/// it. The longest old name that matches whole parts applies, once. Throws IncompatibleError if
/// that gives no importable name.
void rename(Graph& graph, const Renames& renames);

}  // namespace firkin
