#include "graph/strided.h"

#include <cstdlib>

namespace firkin {
namespace {

/// The axes that lead to new elements, the one with the longest stride first.
std::vector<std::size_t> moving_axes(const Strided& layout) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::less{}, [&](std::size_t axis) {
    return std::pair(-std::abs(layout.strides[axis]), axis);
  });
  return axes;
}

}  // namespace

std::int64_t Strided::count() const {
  std::int64_t product = 1;
  for (const std::int64_t extent : shape) product *= extent;
  return product;
}

std::optional<ByteRange> Strided::extent() const {
  if (count() == 0) return ByteRange{};
  ByteRange range{0, item_size};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach)) return std::nullopt;
    std::int64_t& side = reach < 0 ? range.begin : range.end;
    if (__builtin_add_overflow(side, reach, &side)) return std::nullopt;
  }
  return range;
}

bool Strided::is_dense() const {
  const auto axes = moving_axes(*this);
  std::int64_t covered = item_size;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::int64_t stride = std::abs(strides[*axis]);
    if (stride > covered) return false;
    covered += stride * (shape[*axis] - 1);
  }
  return true;
}

std::vector<std::int64_t> Strided::packed_strides() const {
  std::vector<std::int64_t> packed(shape.size());
  const auto axes = moving_axes(*this);
  std::int64_t stride = item_size;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    packed[*axis] = stride;
    stride *= shape[*axis];
  }
  // An axis of one element may have any stride. It gets the one that C order would give it.
  stride = item_size;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] <= 1) packed[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return packed;
}

Strided Strided::in_memory_order() const {
  Strided ordered{{}, {}, item_size};
  for (const std::size_t axis : moving_axes(*this)) {
    if (!ordered.shape.empty() && ordered.strides.back() == strides[axis] * shape[axis]) {
      ordered.shape.back() *= shape[axis];
      ordered.strides.back() = strides[axis];
    } else {
      ordered.shape.push_back(shape[axis]);
      ordered.strides.push_back(strides[axis]);
    }
  }
  return ordered;
}

}  // namespace firkin
