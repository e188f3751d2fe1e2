#pragma once
#include <string>

#include "firkin/file.h"
#include "firkin/signature.h"

namespace firkin {

/// One HTML page that shows what is in a model. It has no script and refers to nothing outside
/// itself, and text from the file stays text. Making it reads every array, and runs nothing.
std::string model_page(const File& file, const Signers& signers, std::string_view title);

}  // namespace firkin
