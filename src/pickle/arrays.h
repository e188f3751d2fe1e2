#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "pickle/draft.h"

// Makes sound arrays from parts that a file gave, or throws.

namespace firkin::pickle {

/// A Tuple of them.
NodeId add_ints(Draft& draft, const std::vector<std::int64_t>& numbers);

/// The dtype and shape of an array, checked.
struct ArrayHead {
  /// `extents` is a Tuple of integers.
  ArrayHead(Draft& draft, NodeId type, NodeId extents, bool fortran = false);

  NodeId dtype;
  NodeId shape;
  std::uint64_t count = 1;
  std::uint64_t bytes = 0;
  bool holds_objects = false;
  /// The axes in the order of their strides, the longest first.
  std::vector<std::size_t> axes;
  bool read_only = false;
};

/// An Array over `data`, which it fills exactly and which no other node may change.
NodeId add_array(Draft& draft, const ArrayHead& head, std::shared_ptr<Buffer> data);
/// Like `add_array`, but Python 2's strings stay bytes.
NodeId add_raw_array(Draft& draft, const ArrayHead& head, std::shared_ptr<Buffer> data);
/// An Array with a copy of `bytes`, from a type string such as "<i8".
NodeId add_array(Draft& draft, std::string_view code, const std::vector<std::int64_t>& shape,
                 std::string_view bytes);
/// An ObjectArray from its items in C order: a tuple for each element of a struct.
NodeId add_array_of(Draft& draft, const ArrayHead& head, const std::vector<NodeId>& items);
/// An array from the `data` in numpy's state, which is bytes or a list.
NodeId add_pickled_array(Draft& draft, const ArrayHead& head, NodeId data);
NodeId add_scalar(Draft& draft, NodeId dtype, std::string bytes);

/// `array` as an instance of the class `type`.
NodeId view_as(Draft& draft, NodeId array, NodeId type);

}  // namespace firkin::pickle
