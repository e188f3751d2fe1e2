#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace firkin {

/// Which checkpoints are kept. Each is given as its score, in the order of saving; one that has no
/// score is NaN. With neither count, all are kept.
struct Retention {
  /// If only `keep_best` is set this is 1, so that training can go on from where it stopped.
  std::optional<std::size_t> keep_last;
  std::optional<std::size_t> keep_best;
  bool higher_is_better = false;

  bool keeps_all() const { return !keep_last && !keep_best; }

  /// Positions from the best on, the earlier of two equals first. NaN is left out.
  std::vector<std::size_t> ranked(std::span<const double> scores) const;

  /// The positions that are not kept, in order. It is never all of them.
  std::vector<std::size_t> expired(std::span<const double> scores) const;
};

}  // namespace firkin
