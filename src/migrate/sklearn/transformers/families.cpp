#include "migrate/sklearn/families.h"

#include "migrate/sklearn/transformers/families.h"

namespace firkin::migration {

void transformer_steps(Steps& steps) {
  cluster_steps(steps);
  column_transformer_steps(steps);
  covariance_steps(steps);
  decomposition_steps(steps);
  encoder_steps(steps);
  factorization_steps(steps);
  feature_selection_steps(steps);
  grid_steps(steps);
  imputer_steps(steps);
  manifold_steps(steps);
  mixture_steps(steps);
  pipeline_steps(steps);
  pls_steps(steps);
  preprocessing_steps(steps);
  projection_steps(steps);
  scorer_steps(steps);
  search_steps(steps);
  splitter_steps(steps);
  text_steps(steps);
}

}  // namespace firkin::migration
