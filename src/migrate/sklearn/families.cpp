#include "migrate/sklearn/families.h"

namespace firkin::migration {

void add_families(Steps& steps) {
  base_steps(steps);
  tree_steps(steps);
  forest_steps(steps);
  tree_category_steps(steps);
  isolation_forest_steps(steps);
  adaboost_steps(steps);
  voting_steps(steps);
  loss_steps(steps);
  gradient_boosting_steps(steps);
  histogram_boosting_steps(steps);
  svm_steps(steps);
  distance_steps(steps);
  neighbors_steps(steps);
  predictor_steps(steps);
  transformer_steps(steps);
}

}  // namespace firkin::migration
