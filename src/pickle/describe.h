#pragma once
#include <string>

#include "pickle/reading.h"

namespace firkin::pickle {

/// The description of a file that has been read into `graph`: JSON with an environment and empty
/// metadata. docs/pickles.md lists the members.
std::string describe_origin(const Reading& reading, const Graph& graph);

}  // namespace firkin::pickle
