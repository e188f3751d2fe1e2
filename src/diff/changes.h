#pragma once
#include <map>

#include "firkin/diff.h"

namespace firkin::diffs {

/// Gathers changes, and counts instead of keeping those that would only repeat others.
class Changes {
 public:
  explicit Changes(bool keeps_all) : keeps_all_(keeps_all) {}

  /// `pattern` is the path without its positions in lists.
  void add(Change change, const std::string& pattern);
  Diff finish() &&;

 private:
  struct Alike {
    std::size_t kept = 0;
    std::size_t last = 0;
  };

  bool keeps_all_;
  Diff diff_;
  std::map<std::pair<Change::Topic, std::string>, Alike> patterns_;
  std::map<Change::Topic, std::size_t> kept_;
};

}  // namespace firkin::diffs
