#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace firkin::cli {

/// The interpreter for work that needs a Python library: $FIRKIN_PYTHON, or else the one that is
/// installed beside this program, or else python3.
std::string find_python();

/// Runs `main()` of a module of the firkin package, with `input` as its standard input, and returns
/// what it wrote to descriptor 3. What it prints goes to stderr. Returns nothing if there is no
/// such interpreter or it lacks the package, and throws Error if it fails.
std::optional<std::string> run_python(const std::string& python, const char* module,
                                      const std::vector<std::string>& arguments,
                                      const Source* input = nullptr);

/// Like `run_python`, with the usual interpreter. Throws Error where that would give nothing, and
/// says that `purpose` needs one.
std::string ask_python(const char* purpose, const char* module,
                       const std::vector<std::string>& arguments, const Source* input = nullptr);

/// What python/firkin/_commands/loading.py takes, as the last arguments of a module.
std::vector<std::string> loading_arguments(const std::string& place, const Limits& limits,
                                           const TrustRequest& trust);

/// Replaces this process with Python, which runs the same command line with its libraries.
[[noreturn]] void hand_over(const std::vector<std::string>& words, const char* purpose);

}  // namespace firkin::cli
