#include "predict/trees/draft.h"

#include <algorithm>

namespace firkin::predict {

ForestBuilder::ForestBuilder(std::size_t features, std::size_t outputs, TreeRules rules,
                             Ledger& ledger)
    : draft_{features, outputs, rules}, ledger_(ledger) {
  if (outputs == 0 || outputs > INT32_MAX) invalid("it has {} outputs", outputs);
  ledger.charge(features * kReadings * sizeof(std::uint32_t) + outputs * sizeof(double));
  columns_.resize(features * kReadings);
}

void ForestBuilder::reserve(std::size_t nodes) {
  ledger_.charge(nodes * sizeof(ForestDraft::Node));
  draft_.nodes.reserve(nodes);
}

ForestBuilder::Visited ForestBuilder::leaf(std::span<const double> values) {
  std::uint64_t start = draft_.values.size();
  const auto one = static_cast<std::size_t>(std::ranges::find(values, 1.0) - values.begin());
  if (values.size() == draft_.outputs && one < values.size() &&
      std::ranges::count(values, 0.0) + 1 == std::ssize(values)) {
    pure_leaves_.resize(values.size());
    if (pure_leaves_[one]) return {*pure_leaves_[one], 0};
    pure_leaves_[one] = start;
  }
  ledger_.charge(values.size_bytes());
  draft_.values.insert(draft_.values.end(), values.begin(), values.end());
  return {start, 0};
}

ForestBuilder::Visited ForestBuilder::set_split(std::size_t feature, Reading reading,
                                                const std::map<std::int32_t, bool>& sides,
                                                Others others, std::int64_t left,
                                                std::int64_t right) {
  if (!sides.empty() && sides.begin()->first < 0) invalid("a split has a negative category");
  const std::uint64_t first = draft_.sets.size();
  const std::uint64_t size = kFirstCategory + (sides.empty() ? 0 : sides.rbegin()->first + 1ULL);
  if (first + size > UINT32_MAX) unchecked("its categorical splits are too large");
  ledger_.charge(size / 8);
  draft_.sets.resize(first + size, others.rest_right);
  draft_.sets[first + kMissingCategory] = others.missing_right;
  for (const auto& [category, goes_right] : sides)
    draft_.sets[first + kFirstCategory + category] = goes_right;
  return {first << 32 | size, column_for(feature, reading), left, right};
}

std::uint32_t ForestBuilder::column_for(std::size_t feature, Reading reading) {
  if (feature >= draft_.features)
    invalid("a tree splits on feature {}, but there are {}", feature, draft_.features);
  std::uint32_t& column = columns_[feature * kReadings + static_cast<std::size_t>(reading)];
  if (column == 0) {
    constexpr std::size_t kMostColumns = 1 << 26;
    if (draft_.columns.size() == kMostColumns) unchecked("its trees use too many features");
    column = static_cast<std::uint32_t>(draft_.columns.size());
    draft_.columns.push_back({feature, reading});
  }
  return column;
}

void ForestBuilder::end_tree(const ForestDraft::Tree& tree) {
  if (tree.output + tree.width > draft_.outputs)
    invalid("a tree has outputs that the model has not");
  ledger_.charge(tree.size * sizeof(ForestDraft::Node));
  draft_.trees.push_back(tree);
}

}  // namespace firkin::predict
