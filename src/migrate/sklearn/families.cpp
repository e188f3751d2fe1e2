#include "migrate/sklearn/families.h"

namespace firkin::migration {

void add_families(Steps& steps) {
  predictor_steps(steps);
  transformer_steps(steps);
}

}  // namespace firkin::migration
