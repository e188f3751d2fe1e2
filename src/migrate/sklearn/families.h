#pragma once
#include "migrate/steps.h"

// Each function adds the steps of one family of estimators, and is in the file of that name.

namespace firkin::migration {

void add_families(Steps& steps);

void adaboost_steps(Steps& steps);
void base_steps(Steps& steps);
void distance_steps(Steps& steps);
void forest_steps(Steps& steps);
void gradient_boosting_steps(Steps& steps);
void histogram_boosting_steps(Steps& steps);
void isolation_forest_steps(Steps& steps);
void loss_steps(Steps& steps);
void neighbors_steps(Steps& steps);
void svm_steps(Steps& steps);
void tree_steps(Steps& steps);
void tree_category_steps(Steps& steps);
void voting_steps(Steps& steps);

// These two call the families in the folders `predictors` and `transformers`.
void predictor_steps(Steps& steps);
void transformer_steps(Steps& steps);

}  // namespace firkin::migration
