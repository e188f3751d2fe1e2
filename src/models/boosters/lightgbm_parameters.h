#pragma once
#include <cstddef>
#include <span>
#include <string_view>

#include "models/boosters/lightgbm_text.h"

namespace firkin {

/// Checks one LightGBM parameter, wherever it is stored: in a model's text, in `Booster.params` or
/// on a scikit-learn wrapper. For a list, check each item. Throws UncheckedModel if fitting with it
/// could open a file or a socket.
void check_lightgbm_parameter(std::string_view name, std::string_view value);

/// The fewest leaves that LightGBM could make room for, whichever spelling it prefers.
std::size_t lightgbm_leaf_limit(std::span<const LightgbmField> parameters);

}  // namespace firkin
