// The indices of sparse and nested tensors, which PyTorch's kernels follow without looking.

#include <fmt/format.h>

#include <span>
#include <utility>

#include "graph/text.h"
#include "models/elements.h"
#include "models/torch_tensor.h"

namespace firkin {
namespace {

using Shape = std::vector<std::int64_t>;

std::vector<Value> indices_of(const Value& tensor, std::size_t count, bool may_be_narrow) {
  auto parts = tensor["indices"].items();
  if (parts.size() != count) invalid("it has {} arrays of indices, not {}", parts.size(), count);
  for (const Value& part : parts) {
    if (part.kind() != Kind::Array) part.unexpected("an array of integers");
    const std::string_view code = ArrayNode(part.graph(), part.id()).dtype().code();
    if ((code != "<i8" && !(may_be_narrow && code == "<i4")) ||
        code != ArrayNode(part.graph(), parts[0].id()).dtype().code()) {
      invalid("its indices have the type {}", code);
    }
  }
  return parts;
}

Shape joined(Shape first, std::span<const std::int64_t> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

void check_coordinates(const Value& tensor, const Shape& shape) {
  const Value given = indices_of(tensor, 1, false)[0];
  const std::int64_t axes = given.shape(2)[0];
  const std::int64_t count = given.shape(2)[1];
  if (axes > std::ssize(shape)) invalid("it has indices for {} of {} axes", axes, shape.size());
  tensor["data"].expect_shape(
      joined({count}, std::span(shape).subspan(static_cast<std::size_t>(axes))));

  const auto flag = tensor.find("coalesced");
  const bool coalesced = flag && flag->integer() != 0;
  const Integers indices(given);
  bool ordered = axes > 0 || count <= 1;
  for (std::int64_t i = 0, last = -1; axes > 0 && i < count; ++i) {
    std::int64_t position = 0;
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const std::int64_t index = indices[axis * count + i];
      const std::int64_t extent = shape[static_cast<std::size_t>(axis)];
      if (index < 0 || index >= extent)
        invalid("element {} has index {} along axis {}, of size {}", i, index, axis, extent);
      position = position * extent + index;
    }
    ordered &= position > std::exchange(last, position);
  }
  if (coalesced && !ordered) unchecked("it is marked as coalesced, but its indices are not so");
}

/// For one matrix of a batch. Returns whether each line's indices rise.
bool check_lines(const Integers& starts, const Integers& indices, std::int64_t batch,
                 std::int64_t lines, std::int64_t count) {
  const auto start = [&](std::int64_t line) { return starts[batch * (lines + 1) + line]; };
  if (start(0) != 0 || start(lines) != count)
    invalid("its lines span {} to {}, but it has {} elements", start(0), start(lines), count);
  bool ordered = true;
  for (std::int64_t line = 0; line < lines; ++line) {
    if (start(line + 1) < start(line) || start(line + 1) > count)
      invalid("line {} spans {} to {}, of {} elements", line, start(line), start(line + 1), count);
    for (std::int64_t i = start(line) + 1; i < start(line + 1); ++i)
      ordered &= indices[batch * count + i] > indices[batch * count + i - 1];
  }
  return ordered;
}

void check_compressed(const Value& tensor, const Shape& shape, bool by_rows, bool blocked) {
  const auto parts = indices_of(tensor, 2, true);
  const Shape plain = parts[1].shape();
  const Shape values = tensor["data"].shape();
  if (plain.empty() || shape.size() <= plain.size() ||
      values.size() < plain.size() + (blocked ? 2 : 0)) {
    invalid("the dimensions of its indices and values do not fit its shape");
  }
  const std::size_t batch_axes = plain.size() - 1;
  const Shape batches(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(batch_axes));
  const std::int64_t count = plain.back();
  Shape grid{shape[batch_axes], shape[batch_axes + 1]};
  Shape expected = joined(batches, Shape{count});
  parts[1].expect_shape(expected);
  for (std::size_t axis = 0; blocked && axis < 2; ++axis) {
    const std::int64_t block = values[plain.size() + axis];
    if (block < 1 || grid[axis] % block != 0)
      invalid("its blocks of {} do not divide its size of {}", block, grid[axis]);
    grid[axis] /= block;
    expected.push_back(block);
  }
  tensor["data"].expect_shape(joined(expected, std::span(shape).subspan(batch_axes + 2)));
  const std::int64_t lines = grid[by_rows ? 0 : 1];
  parts[0].expect_shape(joined(batches, Shape{lines + 1}));

  const Integers starts(parts[0]);
  const Integers indices(parts[1]);
  indices.expect_within(0, grid[by_rows ? 1 : 0]);
  bool ordered = true;
  for (std::int64_t batch = 0; batch < starts.size() / (lines + 1); ++batch)
    ordered &= check_lines(starts, indices, batch, lines, count);
  if (!ordered) unchecked("its indices are unsorted or repeated, which PyTorch does not allow for");
}

}  // namespace

void check_sparse_tensor(const Value& tensor) {
  if (!tensor.find("shape")) invalid("it has no shape");
  const Shape shape = tensor_shape(tensor);
  const std::string_view layout = tensor["layout"].text();
  if (layout == "sparse_coo") return check_coordinates(tensor, shape);
  if (layout != "sparse_csr" && layout != "sparse_csc" && layout != "sparse_bsr" &&
      layout != "sparse_bsc") {
    unchecked("firkin does not know its layout, {}", quoted(layout));
  }
  check_compressed(tensor, shape, layout.ends_with('r'), layout.starts_with("sparse_b"));
}

void check_nested_tensor(const Value& tensor) {
  const auto parts = indices_of(tensor, 3, false);
  const std::int64_t room = tensor["data"].shape(1)[0];
  // One that holds no tensors has a single, unset number for its sizes and strides.
  const bool is_empty = parts[0].shape().empty();
  const std::int64_t count = is_empty ? 0 : parts[0].shape(2)[0];
  const std::int64_t axes = is_empty ? 0 : parts[0].shape(2)[1];
  parts[1].expect_shape(parts[0].shape());
  parts[2].expect_shape({count});

  const Integers sizes(parts[0]);
  const Integers strides(parts[1]);
  const Integers offsets(parts[2]);
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t last = offsets[i];
    std::int64_t elements = 1;
    bool wrong = last < 0 || last > room;
    for (std::int64_t at = i * axes; at < (i + 1) * axes && !wrong; ++at) {
      std::int64_t reach = 0;
      wrong =
          sizes[at] < 0 || strides[at] < 0 ||
          __builtin_mul_overflow(elements, sizes[at], &elements) ||
          __builtin_mul_overflow(std::max<std::int64_t>(sizes[at], 1) - 1, strides[at], &reach) ||
          __builtin_add_overflow(last, reach, &last);
    }
    if (wrong || (elements > 0 && last >= room) || __builtin_add_overflow(total, elements, &total))
      invalid("tensor {} lies outside its {} elements", i, room);
  }
  if (total > room) unchecked("its tensors overlap");
}

}  // namespace firkin
