#pragma once
#include <string>

#include "firkin/io.h"

namespace firkin {

/// The path of the regular file that `Source::open` was given. Empty for any other source.
std::string path_of(const Source& source);

}  // namespace firkin
