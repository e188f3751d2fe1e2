#pragma once
#include "build.h"

namespace firkin {

/// Builds a model that is only to be called with rows. Returns the fields of
/// `firkin._proof.calling.Copy`.
nb::tuple build_copy(const Plan& plan, Builder& builder);

}  // namespace firkin
