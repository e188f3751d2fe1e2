#pragma once
#include "predict/reading.h"

namespace firkin::predict {

/// The `feature_importances_` of a scikit-learn tree, or of an ensemble of them.
Numbers tree_importances(const Value& model);

/// What `SelectFromModel` goes by: the norms of a linear model's coefficients, or the
/// `feature_importances_` of scikit-learn's trees and their ensembles.
Numbers importances_for(const Value& selector, const Value& model);

}  // namespace firkin::predict
