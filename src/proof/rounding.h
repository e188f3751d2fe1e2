#pragma once
#include <vector>

// What counts as rounding when a stored output is replayed, natively or in Python.

namespace firkin {

/// The share of a column's scale, for floats of this many bytes.
double rounding_tolerance(std::size_t float_bytes);

/// Each column's scale, given its largest finite magnitude. A column of nothing but noise, such as
/// a null component, is measured against the others.
std::vector<double> rounding_scales(std::vector<double> largest);

}  // namespace firkin
