#pragma once
#include "models/value.h"

// scipy evaluates these in native code that trusts the degree and the number of knots. Each check
// takes the object as firkin saves it, and throws as models/invalid.h describes.

namespace firkin {

/// PPoly, BPoly and the cubic interpolators.
void check_piecewise_polynomial(const Value& polynomial);
/// NdPPoly.
void check_tensor_polynomial(const Value& polynomial);
/// BSpline.
void check_spline(const Value& spline);
/// NdBSpline.
void check_tensor_spline(const Value& spline);
/// RegularGridInterpolator.
void check_grid_interpolator(const Value& interpolator);
/// FITPACK's UnivariateSpline and its kind.
void check_smoothing_spline(const Value& spline);
/// FITPACK's BivariateSpline and its kind.
void check_surface_spline(const Value& spline);

}  // namespace firkin
