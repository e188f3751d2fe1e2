#pragma once
#include "predict/reading.h"

// How far a native result is from a stored one.

namespace firkin::predict {

/// The arrays that a result is stored as. `groups` divides the columns among several outputs.
std::vector<Table> parts_of(Table result, const std::vector<Labels>& groups);

struct Gap {
  /// The largest absolute difference, which is infinite between labels or shapes.
  double size = 0;
  /// Those that differ by more than rounding.
  Positions wrong_rows = {};
  std::string text = "";
};

/// Throws UncheckedModel or InvalidModel unless `recorded` is a stored part.
Gap gap(const Value& recorded, const Table& actual, bool from_float32);

/// Whether the row's two best classes are within rounding, so that either may be predicted.
bool is_tie(const Table& scores, std::size_t row);

}  // namespace firkin::predict
