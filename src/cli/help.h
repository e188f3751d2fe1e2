#pragma once
#include <CLI/App.hpp>

namespace firkin::cli {

/// Words the help and the usage errors. Call it before adding commands, which inherit them.
void use_plain_words(CLI::App& app);

}  // namespace firkin::cli
