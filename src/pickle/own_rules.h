#pragma once
#include "pickle/rules.h"

namespace firkin::pickle {

/// Builtin containers, copyreg, getattr and Cython.
std::span<const Rule> python_rules();
std::span<const Rule> numpy_rules();
std::span<const Rule> random_rules();
std::span<const Rule> joblib_rules();
std::span<const Rule> dill_rules();
std::span<const Rule> bytecode_rules();

/// `metaclass(name, bases, attributes)`, which defines a class.
bool rewrite_metaclass_call(Draft& draft, NodeId id);

/// The rule for the helpers that Cython makes, which are named for their classes.
inline constexpr std::string_view kCythonHelper = "__pyx_unpickle_";
bool rewrite_cython(Draft& draft, NodeId id);

}  // namespace firkin::pickle
