#include "models/sparse.h"
#include "policy/checks/checks.h"

namespace firkin {

Checks scipy_checks() {
  return {{"compressed_matrix", [](const Value& matrix) { CompressedMatrix{matrix}; }},
          {"coordinate_matrix", check_coordinate_matrix},
          {"diagonal_matrix", check_diagonal_matrix},
          {"list_matrix", check_list_matrix},
          {"dictionary_matrix", check_dictionary_matrix}};
}

}  // namespace firkin
