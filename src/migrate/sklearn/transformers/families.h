#pragma once
#include "migrate/steps.h"

// Each function adds the steps of one family of estimators, and is in the file of that name.

namespace firkin::migration {

void cluster_steps(Steps& steps);
void column_transformer_steps(Steps& steps);
void covariance_steps(Steps& steps);
void decomposition_steps(Steps& steps);
void encoder_steps(Steps& steps);
void factorization_steps(Steps& steps);
void feature_selection_steps(Steps& steps);
void grid_steps(Steps& steps);
void imputer_steps(Steps& steps);
void manifold_steps(Steps& steps);
void mixture_steps(Steps& steps);
void pipeline_steps(Steps& steps);
void pls_steps(Steps& steps);
void preprocessing_steps(Steps& steps);
void projection_steps(Steps& steps);
void scorer_steps(Steps& steps);
void search_steps(Steps& steps);
void splitter_steps(Steps& steps);
void text_steps(Steps& steps);

}  // namespace firkin::migration
