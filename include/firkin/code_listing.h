#pragma once
#include <map>
#include <string>

#include "firkin/graph.h"
#include "firkin/limits.h"

namespace firkin {

/// A model's stored code as Python text for people, with the values that it captured. Control
/// characters are escaped, so it is safe for a terminal.
struct CodeListing {
  /// All the modules, each under a heading. Empty if the model has no code.
  std::string text() const;

  /// The text for each module, by the name that the file gives it, which may be anything.
  std::map<std::string, std::string> modules;
};

CodeListing list_code(const Graph& graph, const Limits& limits = {});

}  // namespace firkin
