#include "migrate/sklearn/families.h"

namespace firkin::migration {

void transformer_steps(Steps& /*steps*/) {}

}  // namespace firkin::migration
