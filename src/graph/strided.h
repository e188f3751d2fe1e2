#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace firkin {

/// The bytes from `begin` up to `end`.
struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t size() const { return end - begin; }
  auto operator<=>(const ByteRange&) const = default;
};

/// Where the elements of an array lie, in bytes from its first element.
struct Strided {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t item_size = 0;

  std::int64_t count() const;

  /// From the lowest byte to the highest; empty if there are no elements; nothing on overflow.
  std::optional<ByteRange> extent() const;

  /// Whether the elements, taken in some order, leave no gap within the extent.
  bool is_dense() const;

  /// The strides of a gapless copy whose axes keep their order in memory. An axis that repeats one
  /// element keeps its stride of zero.
  std::vector<std::int64_t> packed_strides() const;

  /// The same elements, with axes in the order of `packed_strides` and merged where they can be.
  Strided in_memory_order() const;

  /// Calls `visit(offset, n)` for each run of n adjacent elements, over `count` elements in C
  /// order starting with number `first`.
  template <class Visit>
  void for_each_run(std::int64_t first, std::int64_t count, Visit visit) const {
    if (count == 0) return;
    const bool adjacent = !shape.empty() && strides.back() == item_size;
    std::vector<std::int64_t> index(shape.size());
    std::int64_t offset = 0;
    for (std::size_t axis = shape.size(); axis-- > 0; first /= shape[axis]) {
      index[axis] = first % shape[axis];
      offset += index[axis] * strides[axis];
    }
    while (true) {
      std::int64_t step = adjacent ? std::min(count, shape.back() - index.back()) : 1;
      visit(offset, step);
      count -= step;
      if (count == 0) return;
      for (std::size_t axis = shape.size(); axis-- > 0; step = 1) {
        index[axis] += step;
        offset += step * strides[axis];
        if (index[axis] < shape[axis]) break;
        offset -= index[axis] * strides[axis];
        index[axis] = 0;
      }
    }
  }
};

}  // namespace firkin
