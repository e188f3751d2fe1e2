#pragma once
#include "predict/scores.h"

// What ensembles do with their members.

namespace firkin::predict {

std::vector<Step> lower_each(Lowering& lowering, const Value& estimators);

/// A regressor's `predict`.
Call values_of(const Step& member);
/// A classifier's `predict`, as positions among `classes`.
Call choices_of(const Step& member, const Labels& classes);
/// The same with a column for each class, which holds `chosen` or `other`.
Call votes_of(const Step& member, const Labels& classes, double chosen, double other);
/// Its `predict_proba` with a column for each of `classes`, of which it may have seen only some.
Call shares_of(const Step& member, const Labels& classes);

/// The sum of each result times its weight, over `divisor`. No weights are all 1.
Call weighted_sum(std::vector<Call> calls, Numbers weights, double divisor);
/// The results side by side.
Call all_of(std::vector<Call> calls);

}  // namespace firkin::predict
