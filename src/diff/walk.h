#pragma once
#include "diff/changes.h"
#include "models/value.h"

namespace firkin::diffs {

/// Adds how the model at one root differs from that at another.
void compare_models(const Value& before, const Value& after, Changes& changes);

}  // namespace firkin::diffs
