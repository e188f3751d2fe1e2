#include "migrate/sklearn/families.h"

namespace firkin::migration {

void predictor_steps(Steps& /*steps*/) {}

}  // namespace firkin::migration
