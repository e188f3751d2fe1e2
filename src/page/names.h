#pragma once
#include "models/value.h"

// Follows the names of a model's columns through its preprocessing. All names are printable, and an
// empty list stands for names that are not known.

namespace firkin::page {

using Names = std::vector<std::string>;

/// The labels under an attribute such as "classes_".
Names names_in(const Value& holder, const char* attribute);
/// Those that an estimator was fitted on, or else `given` if there are as many as it takes.
Names input_names(const Value& estimator, Names given);
Names output_names(const Value& transformer, Names given, int depth = 0);

}  // namespace firkin::page
