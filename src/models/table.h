#pragma once
#include <optional>

#include "models/value.h"

// Views of what the pandas and pyarrow adapters store. Like all views, they throw InvalidModel or
// UncheckedModel.

namespace firkin {

/// The name of the adapter that makes an Object; else empty.
std::string_view adapter_of(const Value& value);

/// The length of a one-dimensional array, extension array, Arrow array or index. A third party's
/// has none that firkin can tell, and is measured by its adapter instead.
std::optional<std::int64_t> row_count(Value values);

/// Throws InvalidModel if both counts are known and they differ.
void expect_rows(const Value& values, std::optional<std::int64_t> rows);

/// How many entries of a one-dimensional mask are set.
std::int64_t count_missing(const Value& mask);

/// Throws InvalidModel unless `lengths`, which are unsigned, add up to `total` if that is known.
void expect_total(const Value& lengths, std::optional<std::int64_t> total);

/// Throws UncheckedModel if walking `root` by recursion, through tuples and Arrow types, would go
/// too deep or take too long. Python does so to hash a label, and Arrow to print or compare a type.
void expect_shallow(const Value& root);

}  // namespace firkin
