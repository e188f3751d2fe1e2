#pragma once
#include "predict/step.h"
#include "predict/trees/forest.h"

namespace firkin::predict {

inline constexpr TreeRules kSklearnTrees{.float32_inputs = true};

/// The `tree_` of a stock decision tree.
Value tree_of(const Value& estimator);

/// Makes room for the nodes of these decision trees.
void reserve_for(ForestBuilder& builder, std::span<const Value> estimators);

/// Adds a `Tree`, whose leaves' values `leaf(node, values)` writes. `features` is where its own
/// features are among the forest's, or empty if they are the same.
void add_sklearn_tree(ForestBuilder& builder, const Value& tree, std::size_t output,
                      std::size_t width, const Positions& features,
                      const std::function<void(std::int64_t, std::span<double>)>& leaf);

}  // namespace firkin::predict
