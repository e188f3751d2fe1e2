#pragma once
#include <memory>
#include <string>

#include "firkin/io.h"

namespace firkin {

/// Like `Sink::create`, but if anything is at `path` by then, `commit` leaves it and throws IoError
/// with EEXIST.
std::unique_ptr<Sink> create_new_file(const std::string& path);

}  // namespace firkin
