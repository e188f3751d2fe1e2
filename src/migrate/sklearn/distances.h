#pragma once
#include "migrate/part.h"

namespace firkin::migration {

/// "wminkowski" weighed each difference before raising it to the power `p`; "minkowski" does so
/// after.
Part weights_after_power(const Part& weights, double p);

}  // namespace firkin::migration
