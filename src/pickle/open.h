#pragma once
#include <memory>
#include <string>
#include <vector>

#include "pickle/input.h"

namespace firkin::pickle {

/// A file with its compression, if any, taken off.
struct Opened {
  std::unique_ptr<Input> input;
  /// From the outermost in.
  std::vector<std::string_view> compressions;
};

/// The bytes of `source` as they are. Borrows `options`.
std::unique_ptr<Input> plain_input(std::shared_ptr<Source> source, const ReadOptions& options,
                                   Budget& budget);

Opened open_input(std::shared_ptr<Source> source, const ReadOptions& options, Budget& budget);

}  // namespace firkin::pickle
