#include <numeric>

#include "graph/live_arrays.h"

namespace firkin {
namespace {

using Group = std::vector<const LiveArray*>;

/// Splits arrays wherever no extent crosses from one to the next.
std::vector<Group> split_by_extent(const Group& arrays) {
  std::vector<std::pair<ByteRange, const LiveArray*>> sorted;
  for (const LiveArray* array : arrays) sorted.emplace_back(array->addresses(), array);
  std::ranges::sort(sorted);
  std::vector<Group> groups;
  std::int64_t end = 0;
  for (const auto& [range, array] : sorted) {
    if (groups.empty() || range.begin >= end) groups.emplace_back();
    groups.back().push_back(array);
    end = std::max(end, range.end);
  }
  return groups;
}

/// One bit for each of the smallest pieces into which a group's elements cut its extent.
class Coverage {
 public:
  explicit Coverage(const Group& group) : begin_(group.front()->addresses().begin) {
    std::int64_t end = 0;
    for (const LiveArray* array : group) {
      end = std::max(end, array->addresses().end);
      piece_ =
          std::gcd(piece_, std::gcd(array->addresses().begin - begin_, array->layout.item_size));
      for (const std::int64_t stride : array->layout.in_memory_order().strides) {
        piece_ = std::gcd(piece_, stride);
      }
    }
    once_.resize(static_cast<std::size_t>((end - begin_) / piece_));
    twice_.resize(once_.size());
    for (const LiveArray* array : group) {
      for_each_piece(*array,
                     [&](std::size_t piece) { (once_[piece] ? twice_ : once_)[piece] = true; });
    }
  }

  bool is_contested(const LiveArray& array) const {
    bool contested = false;
    for_each_piece(array, [&](std::size_t piece) { contested |= twice_[piece]; });
    return contested;
  }

 private:
  template <class Visit>
  void for_each_piece(const LiveArray& array, Visit visit) const {
    const auto visit_bytes = [&](std::int64_t address, std::int64_t size) {
      const auto first = static_cast<std::size_t>((address - begin_) / piece_);
      for (std::int64_t i = 0; i < size / piece_; ++i) visit(first + static_cast<std::size_t>(i));
    };
    if (array.layout.is_dense())
      return visit_bytes(array.addresses().begin, array.addresses().size());
    const Strided layout = array.layout.in_memory_order();
    layout.for_each_run(0, layout.count(), [&](std::int64_t offset, std::int64_t count) {
      visit_bytes(reinterpret_cast<std::int64_t>(array.data) + offset, count * layout.item_size);
    });
  }

  std::int64_t begin_;
  std::int64_t piece_ = 0;
  std::vector<bool> once_;
  std::vector<bool> twice_;
};

/// Whether every array surely shares bytes with another, which spares the walk over all elements.
bool surely_shared(const Group& group) {
  const auto dense = [](const LiveArray* array) { return array->layout.is_dense(); };
  if (group.size() == 1 || std::ranges::all_of(group, dense)) return true;
  ByteRange all = group.front()->addresses();
  for (const LiveArray* array : group) all.end = std::max(all.end, array->addresses().end);
  return std::ranges::any_of(
      group, [&](const LiveArray* array) { return dense(array) && array->addresses() == all; });
}

}  // namespace

ByteRange LiveArray::addresses() const {
  const ByteRange extent = *layout.extent();
  const auto address = reinterpret_cast<std::int64_t>(data);
  return {address + extent.begin, address + extent.end};
}

std::vector<Group> group_by_shared_bytes(const std::vector<LiveArray>& arrays) {
  std::vector<Group> groups;
  Group filled;
  for (const LiveArray& array : arrays) {
    if (array.addresses().size() == 0) {
      groups.push_back({&array});
    } else {
      filled.push_back(&array);
    }
  }
  for (Group& overlapping : split_by_extent(filled)) {
    if (surely_shared(overlapping)) {
      groups.push_back(std::move(overlapping));
      continue;
    }
    const Coverage coverage(overlapping);
    Group contested;
    for (const LiveArray* array : overlapping) {
      if (coverage.is_contested(*array)) {
        contested.push_back(array);
      } else {
        groups.push_back({array});
      }
    }
    for (Group& group : split_by_extent(contested)) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace firkin
