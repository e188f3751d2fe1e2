#include "migrate/sklearn/families.h"

#include "migrate/sklearn/predictors/families.h"

namespace firkin::migration {

void predictor_steps(Steps& steps) {
  predictors::bayesian_steps(steps);
  predictors::calibration_steps(steps);
  predictors::discriminant_steps(steps);
  predictors::gaussian_process_steps(steps);
  predictors::generalized_linear_steps(steps);
  predictors::least_squares_steps(steps);
  predictors::logistic_steps(steps);
  predictors::multiclass_steps(steps);
  predictors::naive_bayes_steps(steps);
  predictors::neural_network_steps(steps);
  predictors::sgd_steps(steps);
  predictors::simple_steps(steps);
}

}  // namespace firkin::migration
