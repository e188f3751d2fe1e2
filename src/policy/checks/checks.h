#pragma once
#include <map>
#include <string_view>

#include "models/value.h"

namespace firkin {

/// Judges an object in ways that a pattern cannot, mostly by making a view from src/models. It
/// throws InvalidModel or UncheckedModel, and must cope with any well-formed object.
using Check = void (*)(const Value& object);
using Checks = std::map<std::string_view, Check>;

/// The check that the catalog calls `name`. Throws std::logic_error if there is none.
Check find_check(std::string_view name);

// One table for each library, each in the file of that name.
Checks booster_checks();
Checks copy_checks();
Checks keras_checks();
Checks numpy_checks();
Checks pandas_checks();
Checks pyarrow_checks();
Checks scipy_checks();
Checks sklearn_checks();
Checks sklearn_tree_checks();
Checks stdlib_checks();
Checks tensorflow_checks();
Checks torch_nn_checks();
Checks torch_optim_checks();
Checks torch_tensor_checks();

}  // namespace firkin
