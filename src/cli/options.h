#pragma once
#include <CLI/CLI.hpp>

#include "cli/commands.h"

// Options that several commands have.

namespace firkin::cli {

void add_limit_option(CLI::App& command, Limits& limits);
void add_trust_options(CLI::App& command, TrustRequest& trust);
void add_compress_option(CLI::App& command, Compression& compression);

}  // namespace firkin::cli
