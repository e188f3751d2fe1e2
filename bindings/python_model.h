#pragma once
#include "cli/csv/model.h"

namespace firkin {

/// Loads a model with its own libraries, for `firkin predict --python`. Works without the GIL.
std::unique_ptr<csv::Model> load_python_model(const std::vector<std::string>& arguments);

}  // namespace firkin
