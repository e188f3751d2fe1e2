#pragma once
#include "migrate/steps.h"

namespace firkin::migration::predictors {

void bayesian_steps(Steps& steps);
void calibration_steps(Steps& steps);
void discriminant_steps(Steps& steps);
void gaussian_process_steps(Steps& steps);
void generalized_linear_steps(Steps& steps);
void least_squares_steps(Steps& steps);
void logistic_steps(Steps& steps);
void multiclass_steps(Steps& steps);
void naive_bayes_steps(Steps& steps);
void neural_network_steps(Steps& steps);
void sgd_steps(Steps& steps);
void simple_steps(Steps& steps);

}  // namespace firkin::migration::predictors
