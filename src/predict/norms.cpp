#include "predict/norms.h"

#include <cfloat>
#include <cmath>

#include "models/invalid.h"

namespace firkin::predict {

Norm norm_named(const std::string& name) {
  if (name != "l1" && name != "l2" && name != "max") unchecked("its norm has no native form");
  return name == "l1" ? Norm::L1 : name == "l2" ? Norm::L2 : Norm::Max;
}

Table normalized(Table table, Norm norm) {
  const bool is_dense = table.form == Table::Form::Dense;
  const double epsilon = table.type == NumberType::Float32 ? FLT_EPSILON : DBL_EPSILON;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const auto values = stored_in(table, row);
    double size = norm == Norm::SignedMax && values.size() == table.columns ? -kInfinity : 0;
    for (const double value : values) {
      size = norm == Norm::L1   ? size + std::abs(value)
             : norm == Norm::L2 ? size + rounded(value * value, table.type)
                                : std::max(size, norm == Norm::Max ? std::abs(value) : value);
    }
    if (norm == Norm::L2) size = std::sqrt(size);
    if (is_dense) size = rounded(size, table.type);
    if (size == 0 || (is_dense && norm != Norm::SignedMax && size < 10 * epsilon)) continue;
    for (double& value : values) value = rounded(value / size, table.type);
  }
  return table;
}

}  // namespace firkin::predict
