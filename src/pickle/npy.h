#pragma once
#include "pickle/input.h"
#include "pickle/reading.h"

namespace firkin::pickle {

/// Reads one array in numpy's .npy format. An array of objects is a pickle, which is parsed like
/// any other.
NodeId read_npy(Reading& reading, Input& input);

}  // namespace firkin::pickle
