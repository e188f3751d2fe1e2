#pragma once
#include "graph/paths.h"
#include "models/value.h"

namespace firkin::diffs {

/// Which member of one node is which of another.
struct Matches {
  struct Match {
    std::optional<Member> before, after;
  };

  Matches(const Value& before, const Value& after);

  /// In the order of the second, and then those that only the first has.
  std::vector<Match> all;
  /// Whether those that both have come in another order, where that means something.
  bool is_reordered = false;
};

}  // namespace firkin::diffs
