#pragma once
#include <functional>

#include "cli/commands.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name.
class App;
}

namespace firkin::cli {

/// Adds `keygen` and `trust`. If one of them is on the command line, parsing it sets `chosen`.
void add_key_commands(CLI::App& app, std::function<Status()>& chosen);

}  // namespace firkin::cli
