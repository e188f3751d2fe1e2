#pragma once
#include "pickle/draft.h"

namespace firkin::pickle {

/// Turns a call of `numpy.dtype` and its state into a DType, in place. Sizes and flags are worked
/// out anew, and the result is checked.
bool rewrite_dtype(Draft& draft, NodeId id);

/// The same for the helper that makes a `StringDType`.
bool rewrite_string_dtype(Draft& draft, NodeId id);

/// A dtype with no fields or options, from a type string such as "<f8" or "|O".
NodeId add_plain_dtype(Draft& draft, std::string_view code);

/// A struct. `fields` has a name, dtype, offset and title for each field in turn.
NodeId add_struct_dtype(Draft& draft, const std::vector<NodeId>& fields, std::uint64_t item_size);

NodeId add_subarray_dtype(Draft& draft, NodeId base, NodeId shape);

}  // namespace firkin::pickle
