#pragma once
#include "predict/neighbor_search.h"

namespace firkin::predict {

/// What an estimator's `weights` says.
bool weighs_by_distance(const Value& estimator);

/// Replaces each distance with a weight. Points that equal the row share all of it.
void weigh(std::span<Neighbor> found, bool by_distance);

}  // namespace firkin::predict
