#pragma once
#include <CLI/CLI.hpp>

#include "firkin/compression.h"
#include "firkin/limits.h"

// Options that several commands have.

namespace firkin::cli {

void add_limit_option(CLI::App& command, Limits& limits);
void add_compress_option(CLI::App& command, Compression& compression);

}  // namespace firkin::cli
