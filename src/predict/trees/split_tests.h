#pragma once
#include "predict/trees/engine.h"
#include "predict/trees/sifting.h"

namespace firkin::predict {

/// The distinct tests of a forest's splits, which are each made once for a block of rows.
class SplitTests {
 public:
  /// Tests that no row of the block lies between share one set.
  struct Outcomes {
    std::vector<std::uint32_t> set_of_test;
    std::vector<RowSet> sent_right;
  };

  explicit SplitTests(const ForestDraft& draft);

  std::uint32_t number_of(const ForestDraft::Node& split) const;
  /// For at most kSieveRows rows.
  void make(const TreeRows& rows, Outcomes& outcomes) const;

 private:
  using Keys = std::array<std::uint64_t, kSieveRows>;

  struct Column {
    KeyColumn source;
    std::uint32_t first_test = 0;
    /// Those of its splits, rising.
    std::vector<std::uint64_t> keys = {};
  };

  static void make_thresholds(const Column& column, Keys& keys, std::size_t rows,
                              Outcomes& outcomes);
  void make_sets(const Column& column, const Keys& keys, std::size_t rows,
                 Outcomes& outcomes) const;

  TreeRules rules_;
  std::vector<Column> columns_;
  std::vector<bool> sets_;
  std::uint32_t count_ = 0;
};

}  // namespace firkin::predict
