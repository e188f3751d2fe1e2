#pragma once
#include "predict/step.h"

namespace firkin {

/// A whole model in native form. It holds nothing of its file.
struct LoweredModel {
  /// Reads and migrates the part of `file` at the path `only`. `will_replay` is as for `migrate`.
  LoweredModel(const File& file, const std::string& only, bool will_replay);

  bool has(Method method) const { return call(method) != nullptr; }
  const predict::Call& call(Method method) const {
    return step.*predict::kCalls.at(static_cast<std::size_t>(method));
  }
  /// As `Predictor::run`.
  Table run(Method method, const Rows& rows, const Execution& execution) const;

  predict::Step step;
  std::set<std::string, std::less<>> words;
  bool couples_rows = false;
  /// It was saved by a release that is newer than firkin knows.
  bool is_beyond_known = false;
};

}  // namespace firkin
