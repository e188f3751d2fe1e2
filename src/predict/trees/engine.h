#pragma once
#include <memory>

#include "predict/trees/draft.h"

namespace firkin::predict {

/// Dense rows, in which the `feature` of each of a draft's columns is a position.
struct TreeRows {
  const double* values;
  std::size_t count;
  std::size_t stride;
};

/// One way to run the trees of a draft.
class TreeEngine {
 public:
  virtual ~TreeEngine() = default;
  /// Adds each tree's leaf, in their order, to the row's outputs in `sums`.
  virtual void add(const TreeRows& rows, double* sums) const = 0;
};

/// Follows each row's path, with many rows or trees in flight. It takes any draft.
std::unique_ptr<const TreeEngine> make_walker(const ForestDraft& draft);

/// The fewest rows of a block for which a sieve beats the walker, if it can take the draft at all.
std::optional<std::size_t> rows_to_sift(const ForestDraft& draft);
/// Passes a block of rows through every split at once. The draft must have `rows_to_sift`.
std::unique_ptr<const TreeEngine> make_sieve(const ForestDraft& draft);

}  // namespace firkin::predict
