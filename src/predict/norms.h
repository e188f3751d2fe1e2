#pragma once
#include "predict/tables.h"

namespace firkin::predict {

enum class Norm : std::uint8_t { L1, L2, Max, SignedMax };

/// "l1", "l2" or "max". Throws UncheckedModel.
Norm norm_named(const std::string& name);

/// Each row of a dense or sparse table over its norm. A row of zeros stays.
Table normalized(Table table, Norm norm);

}  // namespace firkin::predict
