#pragma once
#include <functional>
#include <string>

#include "cli/commands.h"

// The parts of `open_file` and `for_each_file`, for a command that goes through files its own way.

namespace firkin::cli {

inline constexpr std::uint64_t kUnknownTotal = UINT64_MAX;

/// On a terminal, long work shows how far it is on a line that starts with `label`.
Execution show_progress(std::string label);

File open_file(const std::string& path, const Limits& limits, Execution execution);

/// Runs `work` on the file at `path`, and returns why it failed. Empty if it did not.
std::string failure_of(const std::string& path, const std::function<void()>& work);
void report_failure(const std::string& failure);

}  // namespace firkin::cli
