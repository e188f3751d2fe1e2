#include "models/boosters/xgboost_encoder.h"

#include <algorithm>

#include "models/boosters/common.h"

namespace firkin {
namespace {

XgboostCategories read_names(const UbjsonValue& column) {
  column.only({"offsets", "values"});
  XgboostCategories names;
  names.offsets = column.at("offsets").numbers<std::int32_t>();
  names.values = column.at("values").numbers<std::int8_t>().bytes();
  names.size = std::max<std::size_t>(names.offsets.size(), 1) - 1;
  std::int32_t previous = 0;
  for (std::size_t index = 0; index < names.offsets.size(); ++index) {
    const std::int32_t offset = names.offsets[index];
    if (offset < previous || static_cast<std::size_t>(offset) > names.values.size()) {
      invalid("a category's name spans bytes {} to {} of {}", previous, offset,
              names.values.size());
    }
    previous = offset;
  }
  return names;
}

template <class Stored>
XgboostCategories integers_of(const UbjsonValue& column, bool is_unsigned) {
  const auto values = column.at("values").numbers<Stored>();
  return {values.size(), {}, values.bytes(), is_unsigned};
}

XgboostCategories read_integers(const UbjsonValue& column) {
  // UBJSON has no unsigned type above 8 bits, so the wider ones are stored as signed.
  switch (const std::int64_t type = column.only({"type", "values"}).at("type").integer()) {
    case 9:
      return integers_of<std::int8_t>(column, false);
    case 10:
      return integers_of<std::uint8_t>(column, true);
    case 11:
    case 12:
      return integers_of<std::int16_t>(column, type == 12);
    case 13:
    case 14:
      return integers_of<std::int32_t>(column, type == 14);
    case 15:
    case 16:
      return integers_of<std::int64_t>(column, type == 16);
    default:
      unchecked("categories have type {}, which firkin does not know", type);
  }
}

}  // namespace

std::vector<XgboostCategories> read_xgboost_encoder(const UbjsonValue& encoder,
                                                    std::int32_t features) {
  encoder.only({"enc", "feature_segments", "sorted_idx"});
  const UbjsonValue& columns = encoder.at("enc").items();
  const auto segments = encoder.at("feature_segments").numbers<std::int32_t>();
  const auto order = encoder.at("sorted_idx").numbers<std::int32_t>();
  if (columns.size() == 0 && segments.empty() && order.empty()) return {};
  if (columns.size() != static_cast<std::size_t>(features) ||
      segments.size() != columns.size() + 1 || segments[0] != 0) {
    invalid("the category encoder does not cover the model's {} features", features);
  }

  std::vector<XgboostCategories> result;
  std::size_t position = 0;
  for (const UbjsonValue& column : columns) {
    const std::size_t feature = result.size();
    result.push_back(column.find("offsets") ? read_names(column) : read_integers(column));
    const std::size_t count = result.back().size;
    const std::size_t end = position + count;
    if (static_cast<std::size_t>(segments[feature + 1]) != end || end > order.size()) {
      invalid("the category encoder's index does not fit the {} categories of feature {}", count,
              feature);
    }
    for (; position < end; ++position) {
      if (static_cast<std::size_t>(order[position]) >= count) {
        invalid("the category encoder lists category {} of feature {}, which has {}",
                order[position], feature, count);
      }
    }
  }
  if (position != order.size()) invalid("the category encoder's index is too long");
  return result;
}

}  // namespace firkin
