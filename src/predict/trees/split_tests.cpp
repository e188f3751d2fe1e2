#include "predict/trees/split_tests.h"

#include <algorithm>

namespace firkin::predict {
namespace {

constexpr std::size_t kSearches = 8;

/// Replaces each of kSearches keys by the number of thresholds below it, without a branch.
void rank(std::span<const std::uint64_t> thresholds, std::uint64_t* keys) {
  std::array<const std::uint64_t*, kSearches> at{};
  at.fill(thresholds.data());
  for (std::size_t left = thresholds.size(); left > 1; left -= left / 2) {
    const std::size_t half = left / 2;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kSearches; ++i)
      at[i] += half & -std::size_t{at[i][half - 1] < keys[i]};
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kSearches; ++i)
    keys[i] = at[i] - thresholds.data() + (*at[i] < keys[i]);
}

}  // namespace

SplitTests::SplitTests(const ForestDraft& draft) : rules_(draft.rules), sets_(draft.sets) {
  for (const KeyColumn& source : draft.columns) columns_.push_back({source});
  for (const ForestDraft::Node& node : draft.nodes) {
    if (node.column != 0) columns_[node.column].keys.push_back(node.key);
  }
  for (Column& column : columns_) {
    std::ranges::sort(column.keys);
    column.keys.erase(std::ranges::unique(column.keys).begin(), column.keys.end());
    column.keys.shrink_to_fit();
    column.first_test = std::exchange(count_, count_ + column.keys.size());
  }
}

std::uint32_t SplitTests::number_of(const ForestDraft::Node& split) const {
  const Column& column = columns_[split.column];
  return column.first_test +
         (std::ranges::lower_bound(column.keys, split.key) - column.keys.begin());
}

void SplitTests::make(const TreeRows& rows, Outcomes& outcomes) const {
  outcomes.set_of_test.assign(count_, 0);
  outcomes.sent_right.clear();
  Keys keys{};
  for (const Column& column : columns_) {
    if (column.keys.empty()) continue;
    make_keys<std::uint64_t>(rules_, column.source.reading, rows.values + column.source.feature,
                             rows.stride, rows.count, [&](auto i, auto key) { keys[i] = key; });
    is_category(column.source.reading) ? make_sets(column, keys, rows.count, outcomes)
                                       : make_thresholds(column, keys, rows.count, outcomes);
  }
}

void SplitTests::make_thresholds(const Column& column, Keys& keys, std::size_t rows,
                                 Outcomes& outcomes) {
  for (std::size_t row = 0; row < rows; row += kSearches) rank(column.keys, &keys[row]);
  const std::span places(&outcomes.set_of_test[column.first_test], column.keys.size());
  for (std::size_t row = 0; row < rows; ++row) {
    if (keys[row] != 0) places[keys[row] - 1] = 1;
  }
  // From the highest threshold down, there is a new set wherever some row is just above one.
  std::vector<RowSet>& sets = outcomes.sent_right;
  const std::size_t first = sets.size();
  auto last = static_cast<std::uint32_t>(first);
  for (std::size_t test = places.size(); test-- > 0;) places[test] = last += places[test];
  sets.resize(last + std::size_t{1});
  for (std::size_t row = 0; row < rows; ++row) {
    if (keys[row] != 0) sets[places[keys[row] - 1]].add(row);
  }
  RowSet above{};
  for (RowSet& set : std::span(sets).subspan(first)) {
    above.add(set);
    set = above;
  }
}

void SplitTests::make_sets(const Column& column, const Keys& keys, std::size_t rows,
                           Outcomes& outcomes) const {
  std::map<std::uint64_t, RowSet> by_category;
  for (std::size_t row = 0; row < rows; ++row) by_category[keys[row]].add(row);
  for (std::size_t test = 0; test < column.keys.size(); ++test) {
    outcomes.set_of_test[column.first_test + test] =
        static_cast<std::uint32_t>(outcomes.sent_right.size());
    RowSet& right = outcomes.sent_right.emplace_back();
    for (const auto& [category, members] : by_category) {
      if (set_sends_right(sets_, column.keys[test], category)) right.add(members);
    }
  }
}

}  // namespace firkin::predict
