#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

#include "models/boosters/ubjson.h"

namespace firkin {

/// Reads a setting that holds a number or a list of them, such as "5E-1" or "[0.1, 0.9]".
std::vector<float> read_xgboost_floats(const UbjsonValue& setting);

/// Checks a booster's objective or its training configuration, at every depth. Only reviewed
/// settings pass, and none of those names a file, an address or a plugin.
void check_xgboost_settings(const UbjsonValue& settings, std::int32_t features);

/// Whether XGBoost reads this parameter with a parser that long text can make overflow the stack.
bool is_fragile_xgboost_parameter(std::string_view name);

/// Checks the text of such a parameter, which a scikit-learn wrapper hands on when it is fitted.
void check_xgboost_parameter(std::string_view name, std::string_view text);

}  // namespace firkin
