#include "predict/steps/pipelines.h"

#include "predict/scores.h"

namespace firkin::predict {
namespace {

Step pipeline(Lowering& lowering, const Value& estimator) {
  std::vector<Step> steps;
  bool ends_in_passthrough = false;
  for (const Value& named : estimator["steps"].items()) {
    ends_in_passthrough = named.item(1).is_none() || word(named.item(1)) == "passthrough";
    if (!ends_in_passthrough) steps.push_back(lowering.lower(named.item(1)));
  }
  if (ends_in_passthrough) steps.push_back(identity());
  if (steps.empty()) invalid("it has no steps");
  Step step = steps.back();
  step.inputs = steps.front().inputs;
  step.takes = kAnything;
  if (steps.size() == 1) return step;
  std::vector<Call> transforms;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    transforms.push_back(Lowering::need(steps[i - 1], Method::Transform));
    expect_positions_do(steps[i]);
  }
  const Call prepare = [transforms = share(std::move(transforms))](const Table& rows) {
    Table made = transforms->front()(rows);
    for (const Call& transform : std::span(*transforms).subspan(1))
      made = on_derived(transform, made);
    return made;
  };
  for (const auto method : kCalls) {
    if (step.*method)
      step.*method =
          then(prepare, [call = step.*method](const Table& it) { return on_derived(call, it); });
  }
  return step;
}

Step feature_union(Lowering& lowering, const Value& estimator) {
  std::vector<Step> members;
  std::vector<Call> calls;
  for (const Value& named : estimator["transformer_list"].items()) {
    if (word(named.item(1)) == "drop") continue;
    members.push_back(word(named.item(1)) == "passthrough" ? identity()
                                                           : lowering.lower(named.item(1)));
    calls.push_back(weighted_transform(estimator, named, members.back()));
  }
  Step step;
  if (!members.empty()) step.inputs = shared_inputs(members);
  step.transform = joined(estimator, std::move(calls), std::nullopt);
  return step;
}

Step standing_for(Lowering& lowering, const Value& inner) {
  Step step = lowering.lower(inner);
  step.takes = kAnything;
  return step;
}

Step search(Lowering& lowering, const Value& estimator) {
  if (estimator.find("cv_results_") && !estimator.find("best_estimator_"))
    unchecked("it was fitted with refit=False, and so has no best_estimator_");
  return standing_for(lowering, estimator["best_estimator_"]);
}

Step frozen(Lowering& lowering, const Value& estimator) {
  return standing_for(lowering, estimator["estimator"]);
}

bool gives_frames(const Value& estimator) {
  const auto config = estimator.find_set("_sklearn_output_config");
  const auto output = config ? config->find("transform") : std::nullopt;
  return output && word(*output) != "default";
}

}  // namespace

Step identity() {
  Step step;
  step.transform = [](const Table& rows) { return rows; };
  return step;
}

void expect_positions_do(const Step& member) {
  if (member.inputs.only_by_name)
    unchecked("an inner step chooses columns by name, and did not record their order");
}

Call weighted_transform(const Value& owner, const Value& named, const Step& member) {
  Call transform = Lowering::need(member, Method::Transform);
  const auto weights = owner.find_set("transformer_weights");
  const std::string name = word(named.item(0));
  const auto given = weights ? weights->find_set(name) : std::nullopt;
  if (!given) return transform;
  return then(transform, [weight = real(*given)](Table made) {
    if (made.form == Table::Form::Cells) made = to_dense(made);
    const NumberType type = float_type(made.type);
    return mapped(with_type(std::move(made), type),
                  [factor = rounded(weight, type)](double it) { return it * factor; });
  });
}

Call joined(const Value& owner, std::vector<Call> calls, std::optional<bool> sparse) {
  return
      [calls = share(std::move(calls)), sparse, is_frame = gives_frames(owner)](const Table& rows) {
        std::vector<Table> parts;
        std::vector<NumberType> types;
        bool any_sparse = false;
        for (const Call& call : *calls) {
          const Table& part = parts.emplace_back(call(rows));
          any_sparse |= part.form == Table::Form::Sparse;
          for (std::size_t i = 0; is_frame && i < part.columns; ++i)
            types.push_back(part.column_types.empty() ? part.type : part.column_types[i]);
        }
        Table made = side_by_side(std::move(parts), rows.rows, sparse.value_or(any_sparse));
        if (made.form != Table::Form::Sparse) made.column_types = std::move(types);
        return made;
      };
}

Rules pipeline_rules() {
  return {{"Pipeline UncheckedPipeline", pipeline},
          {"FeatureUnion", feature_union},
          {"GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV", search},
          {"FrozenEstimator", frozen}};
}

}  // namespace firkin::predict
