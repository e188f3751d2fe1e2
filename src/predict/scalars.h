#pragma once
#include <functional>

#include "firkin/table.h"
#include "models/value.h"

namespace firkin::predict {

/// A number, a string or None, from Python or numpy. The text lasts only during the visit.
struct Scalar {
  bool is_number() const {
    return kind == Label::Kind::Bool || kind == Label::Kind::Integer || kind == Label::Kind::Real;
  }

  Label::Kind kind = Label::Kind::None;
  double number = 0;
  std::int64_t integer = 0;
  std::string_view text = {};
};

/// Visits a scalar, or in C order those of an array, a set, a range, a plain pandas Index, or
/// nested lists of those. Throws UncheckedModel for anything else.
void for_each_scalar(const Value& value, const std::function<void(const Scalar&)>& visit);

}  // namespace firkin::predict
