#pragma once
#include "pickle/reading.h"

namespace firkin::pickle {

/// Applies the rules to all that `root` reaches, and returns what then stands for it.
///
/// A call or import that pickle would make, though the model does not hold its result, is kept
/// beside the model, so that the audit sees it.
NodeId rewrite(Reading& reading, NodeId root);

}  // namespace firkin::pickle
