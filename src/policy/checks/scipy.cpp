#include "models/sparse.h"
#include "models/spatial.h"
#include "models/splines.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

void check_compressed_matrix(const Value& matrix) {
  [[maybe_unused]] const CompressedMatrix view(matrix);
}

}  // namespace

Checks scipy_checks() {
  return {{"compressed_matrix", check_compressed_matrix},
          {"coordinate_matrix", check_coordinate_matrix},
          {"diagonal_matrix", check_diagonal_matrix},
          {"list_matrix", check_list_matrix},
          {"dictionary_matrix", check_dictionary_matrix},
          {"piecewise_polynomial", check_piecewise_polynomial},
          {"tensor_polynomial", check_tensor_polynomial},
          {"spline", check_spline},
          {"tensor_spline", check_tensor_spline},
          {"grid_interpolator", check_grid_interpolator},
          {"smoothing_spline", check_smoothing_spline},
          {"surface_spline", check_surface_spline},
          {"spatial_tree", check_spatial_tree},
          {"triangulation", check_triangulation},
          {"simplex_interpolator", check_simplex_interpolator},
          {"radial_basis", check_radial_basis}};
}

}  // namespace firkin
