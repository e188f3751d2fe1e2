#pragma once
#include "models/value.h"

// scipy's structures over scattered points. Each check takes the object as firkin saves it, and
// throws as models/invalid.h describes.

namespace firkin {

/// scipy.spatial's KDTree and cKDTree, which are not scikit-learn's.
void check_spatial_tree(const Value& tree);
/// Delaunay.
void check_triangulation(const Value& triangulation);
/// LinearNDInterpolator and CloughTocher2DInterpolator, against their triangulation.
void check_simplex_interpolator(const Value& interpolator);
/// RBFInterpolator.
void check_radial_basis(const Value& interpolator);

}  // namespace firkin
