#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/file.h"

// Each target takes any bytes, and returns or throws one of firkin's errors. All else is a finding.

namespace firkin::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  /// Inputs made from one of the files that fuzz/seeds.py writes, if it suits this target.
  Seeds (*seeds)(const std::string& file);
};

std::vector<Target> file_targets();
std::vector<Target> codec_targets();
std::vector<Target> store_targets();
std::vector<Target> csv_targets();

/// Small, so that what a file may rightly ask for is never taken for a hang or a leak.
ReadOptions reading();
File file_of(std::string_view bytes);
bool is_firkin_file(std::string_view bytes);

/// Whether `work` ended without one of firkin's errors.
bool survives(const std::function<void()>& work);
/// Does to a file all that the commands do, each step whether or not the last one failed.
void exercise(const File& file);

/// An input of several pieces has marks between them, so that a piece can grow and shrink.
std::vector<std::string_view> split(std::string_view input);
std::string join(const std::vector<std::string>& pieces);

/// Ends the process as a finding.
[[noreturn]] void fail(const char* broken_promise);

}  // namespace firkin::fuzz
