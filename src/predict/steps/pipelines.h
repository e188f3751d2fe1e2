#pragma once
#include "predict/step.h"

// What Pipeline, FeatureUnion and ColumnTransformer share.

namespace firkin::predict {

/// "passthrough".
Step identity();

/// Throws unless a step can be given its columns by position, as every inner one is.
void expect_positions_do(const Step& member);

/// A member's `transform`, times its entry in `transformer_weights`. `named` starts with its name.
Call weighted_transform(const Value& owner, const Value& named, const Step& member);

/// The results side by side. Unless `sparse` says, they are sparse if any of them is.
Call joined(const Value& owner, std::vector<Call> calls, std::optional<bool> sparse);

}  // namespace firkin::predict
