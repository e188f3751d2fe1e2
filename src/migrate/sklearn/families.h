#pragma once
#include "migrate/steps.h"

// Each function adds the steps of one family of estimators, and is in the file of that name.

namespace firkin::migration {

void add_families(Steps& steps);

void predictor_steps(Steps& steps);
void transformer_steps(Steps& steps);

}  // namespace firkin::migration
