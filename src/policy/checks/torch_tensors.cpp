#include "models/torch_tensor.h"
#include "policy/checks/checks.h"

namespace firkin {

Checks torch_tensor_checks() {
  return {{"torch_tensor", check_tensor},
          {"torch_storage", check_tensor_storage},
          {"torch_generator", check_torch_generator}};
}

}  // namespace firkin
