#pragma once
#include "migrate/steps.h"

// Edits that several families need.

namespace firkin::migration {

/// The rows and columns of an array or a sparse matrix.
Shape matrix_shape(const Part& matrix);

/// Early constructors set fitted attributes to None or to something empty. Their mere presence now
/// means that a model is fitted, so this drops those of `names` that are like that.
Edit dropping_unset(std::string names);

/// Makes the edit only in an object that has the attribute `sign`.
Edit once_fitted(std::string sign, Edit edit);

/// Gives `value` to those of `names` that an object lacks.
Edit defaulting(std::string names, const Given& value);

/// Sets `n_features_in_`, unless there is one, to the integer or the number of columns in `source`.
Edit counting_features(std::string source);

/// Gives a parameter that held `usual` no further thought, and notes the loss of any other value.
Edit dropping_fit_parameter(std::string name, std::vector<Given> usual);

/// A copy of a dict with `key` set, or with no `key` if there is no value.
Part with_entry(const Part& dict, std::string_view key, const std::optional<Given>& value);

}  // namespace firkin::migration
