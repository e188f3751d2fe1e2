#pragma once
#include "pickle/input.h"
#include "pickle/reading.h"

// joblib pickles a small wrapper in place of each array. The array's bytes follow the wrapper in
// the same stream or, before joblib 0.10, lie in a side file.

namespace firkin::pickle {

bool is_array_wrapper(const Draft& draft, NodeId id);

/// The array for a wrapper that has just been given its state.
NodeId read_wrapped_array(Reading& reading, Input& input, NodeId wrapper);

}  // namespace firkin::pickle
