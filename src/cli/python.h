#pragma once
#include <optional>
#include <string>
#include <vector>

#include "firkin/io.h"

namespace firkin::cli {

/// The interpreter for work that needs a Python library: $FIRKIN_PYTHON, or else the one that is
/// installed beside this program, or else python3.
std::string find_python();

/// Runs `main()` of a module of the firkin package, with `input` as its standard input, and returns
/// what it wrote to descriptor 3. What it prints goes to stderr. Returns nothing if there is no
/// such interpreter or it lacks the package, and throws Error if it fails.
std::optional<std::string> run_python(const std::string& python, const char* module,
                                      const std::vector<std::string>& arguments,
                                      const Source* input);

/// Replaces this process with Python, which runs the same command line with access to URLs.
[[noreturn]] void hand_over(const std::vector<std::string>& words);

}  // namespace firkin::cli
