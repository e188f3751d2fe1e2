#pragma once
#include <mutex>

#include "predict/tables.h"
#include "predict/trees/engine.h"

namespace firkin::predict {

/// Trees whose leaves are summed.
class Forest {
 public:
  explicit Forest(ForestDraft draft);

  std::size_t features() const { return features_; }
  std::size_t outputs() const { return outputs_; }

  /// `rows` are dense or sparse. `start` has the first term of each sum.
  Table add(const Table& rows, Table start) const;
  /// The same, with one first term for each output.
  Table add(const Table& rows, std::span<const double> start) const;
  Table sum(const Table& rows) const { return add(rows, Table(rows.rows, outputs_)); }

 private:
  void add_dense(const TreeRows& rows, double* sums) const;

  std::size_t features_;
  std::size_t outputs_;
  double absent_;
  /// The features that the trees read, if those are so few that rows are first cut down to them.
  Positions used_;
  bool is_cut_ = false;
  std::unique_ptr<const TreeEngine> walker_;

  /// A sieve takes longer to make than one row takes to answer, so it waits for a batch.
  struct LateSieve {
    const TreeEngine& get();

    std::size_t least_rows;
    ForestDraft draft;
    std::once_flag made = {};
    std::unique_ptr<const TreeEngine> engine = {};
  };
  std::unique_ptr<LateSieve> sieve_;
};

}  // namespace firkin::predict
