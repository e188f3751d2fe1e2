#pragma once
#include <string>
#include <vector>

#include "cli/places.h"

namespace firkin::cli {

/// Runs a command line, whose first word names the program, and returns its exit status. With no
/// `urls`, a command that is given one replaces this process with Python, which runs it with them.
int run(const std::vector<std::string>& words, const Urls* urls);

}  // namespace firkin::cli
