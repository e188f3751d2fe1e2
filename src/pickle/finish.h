#pragma once
#include "pickle/draft.h"

namespace firkin::pickle {

/// A well-formed graph of just what `root` reaches, in which equal short strings
/// are one node, as they are in a capture.
Graph finish(Draft& draft, NodeId root);

}  // namespace firkin::pickle
