#pragma once
#include <functional>
#include <string>

#include "pickle/input.h"
#include "pickle/reading.h"

namespace firkin::pickle {

/// For a name like "model.pkl_01.npy" or "model.pkl_01.npy.z", the part from the underscore on.
/// Empty for any other.
std::string_view side_file_suffix(std::string_view name);

/// Calls `read` on the side file that joblib stored as `name`, which it must use up.
///
/// The file chooses only the number. The side file must be a regular file, not a link, in the same
/// folder and named after the file that is being read.
NodeId read_side_file(Reading& reading, const std::string& name,
                      const std::function<NodeId(Input&)>& read);

}  // namespace firkin::pickle
