#pragma once
#include <cstddef>

namespace firkin::predict {

/// Dense matrices in C order: `left` is rows by depth, and `right` depth by columns.
struct Product {
  const double* left;
  const double* right;
  double* out;
  std::size_t rows, depth, columns;
};

/// Sets `out` to the product, or to the sums of the squared differences of the same pairs. A BLAS
/// has no such sums, and its rounding varies with the number of rows.
void multiply(const Product& product, bool differences);

}  // namespace firkin::predict
