#pragma once
#include <string_view>

namespace firkin {

/// Checks one LightGBM parameter, wherever it is stored: in a model's text, in `Booster.params` or
/// on a scikit-learn wrapper. For a list, check each item. Throws UncheckedModel if fitting with it
/// could open a file or a socket.
void check_lightgbm_parameter(std::string_view name, std::string_view value);

}  // namespace firkin
