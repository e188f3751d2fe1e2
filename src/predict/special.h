#pragma once
#include <span>

// Functions that numpy and scipy have, and the standard library lacks.

namespace firkin::predict {

/// Linear between the rising `xs`, and constant beyond. Of equal `xs`, the last counts.
double interpolate(std::span<const double> xs, std::span<const double> ys, double x);
/// For `x` above 0.
double digamma(double x);
/// The inverse of the standard normal distribution, for `share` between 0 and 1.
double normal_quantile(double share);
/// With numpy's linear rule. There must be values, and none may be NaN.
double percentile(std::span<const double> values, double percent);

}  // namespace firkin::predict
