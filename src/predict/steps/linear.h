#pragma once
#include "predict/step.h"

namespace firkin::predict {

/// `decision_function` and `predict` from `coef_` and `intercept_`, and `classes_` of `labelled`.
Step linear_classifier(const Value& estimator, const Value& labelled);

/// The probabilities of all classes, from those of each against the rest or of the second alone.
Call one_vs_rest(Call positive, double all_zero);

}  // namespace firkin::predict
