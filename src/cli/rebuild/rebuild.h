#pragma once
#include <CLI/CLI.hpp>

#include "cli/commands.h"

// `firkin run`.

namespace firkin::cli {

struct RebuildRequest {
  std::string file;
  /// "predict", "verify" or "python", and its arguments.
  std::vector<std::string> command;
  std::string firkin;
  /// The caller's own additions, as pip takes them.
  std::vector<std::string> extra;
  bool yes = false;
  bool afresh = false;
  Limits limits;
};

CLI::App* add_run_command(CLI::App& app, RebuildRequest& request);

/// Builds the model's environment unless it is cached, and makes it that of this process. Returns
/// the firkin command line to run there; for "python", it replaces this process instead.
std::vector<std::string> enter_environment(const RebuildRequest& request);

}  // namespace firkin::cli
