#pragma once
#include "firkin/diff.h"
#include "models/value.h"

namespace firkin::diffs {

/// An array that holds no objects. `element` names the type of a tensor's opaque items.
struct PlainArray {
  std::string describe() const;

  Value value;
  std::string_view element = "";
};

/// Nothing if they have the same type, shape and bits. The layout in memory does not count.
std::optional<Change> compare_arrays(const PlainArray& before, const PlainArray& after);

}  // namespace firkin::diffs
