#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "models/boosters/ubjson.h"

namespace firkin {

/// The categories that one feature had in training. A tree knows a category by its position here.
struct XgboostCategories {
  /// Zero for a numerical feature.
  std::size_t size = 0;
  /// For names, where each starts in `values` and where the last ends. Empty for integers.
  BigEndianSpan<std::int32_t> offsets;
  /// The names end to end, or big-endian integers of equal width.
  std::span<const std::byte> values;
  bool is_unsigned = false;
};

/// Validates the category encoder of XGBoost 3.1 and later. Returns one entry a feature, or none if
/// the model was not trained on a data frame with a categorical column.
std::vector<XgboostCategories> read_xgboost_encoder(const UbjsonValue& encoder,
                                                    std::int32_t features);

}  // namespace firkin
