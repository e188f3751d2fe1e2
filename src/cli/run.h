#pragma once
#include <string>
#include <vector>

#include "cli/places.h"

namespace firkin::cli {

/// Runs a command line, whose first word names the program, and returns its exit status. With no
/// `host`, a command that needs one replaces this process with Python, which runs it as its host.
int run(const std::vector<std::string>& words, const Host* host);

}  // namespace firkin::cli
