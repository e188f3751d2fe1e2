#pragma once
#include "predict/step.h"

// Which of the caller's columns is which of the model's.

namespace firkin::predict {

using Sources = std::vector<std::optional<std::size_t>>;

/// A name without its case, its Unicode form, and its choice between spaces and underscores.
std::string loosened(std::string_view name);

/// As `Predictor::match`.
Sources match_names(const Inputs& inputs, const std::vector<std::string>& names);

/// Empty if the columns are already in their places. Throws InputError.
Sources sources_in(const Inputs& inputs, const Rows& rows);

/// A few names for a message.
std::string listed(std::span<const std::string> names);

}  // namespace firkin::predict
