#pragma once
#include <string>

#include "models/value.h"

namespace firkin::diffs {

/// Bytes that two values share only if they are the same, for keys and other small values. What is
/// nested very deeply is left out.
std::string spelling(const Value& value);

/// Whether it is compared by its spelling alone.
bool is_leaf(const Value& value);

}  // namespace firkin::diffs
