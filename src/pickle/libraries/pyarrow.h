#pragma once
#include "pickle/libraries/form.h"

// Both take an Arrow array or chunked array that has been rewritten.

namespace firkin::pickle {

NodeId as_chunks(const Form& array);

/// The fields "text", "lengths" and "missing" of pandas' array of these strings.
Draft::Fields arrow_strings(const Form& array);

}  // namespace firkin::pickle
