#include "policy/checks/checks.h"

#include <stdexcept>

namespace firkin {

Check find_check(std::string_view name) {
  static const Checks checks = [] {
    Checks all;
    all.merge(booster_checks());
    all.merge(copy_checks());
    all.merge(keras_checks());
    all.merge(numpy_checks());
    all.merge(pandas_checks());
    all.merge(pyarrow_checks());
    all.merge(scipy_checks());
    all.merge(sklearn_checks());
    all.merge(sklearn_tree_checks());
    all.merge(stdlib_checks());
    all.merge(tensorflow_checks());
    all.merge(torch_nn_checks());
    all.merge(torch_optim_checks());
    all.merge(torch_tensor_checks());
    return all;
  }();
  const auto found = checks.find(name);
  if (found == checks.end()) throw std::logic_error("there is no check named " + std::string(name));
  return found->second;
}

}  // namespace firkin
