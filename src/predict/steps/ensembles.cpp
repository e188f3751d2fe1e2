#include <algorithm>

#include "predict/steps/members.h"

namespace firkin::predict {
namespace {

Table in_double(Table table) { return with_type(std::move(table), NumberType::Float64); }

template <class Make>
std::vector<Call> for_each(const std::vector<Step>& members, Make make) {
  std::vector<Call> calls;
  calls.reserve(members.size());
  for (const Step& member : members) calls.push_back(make(member));
  return calls;
}

Step bagging(Lowering& lowering, const Value& estimator) {
  const std::vector<Step> members = lower_each(lowering, estimator["estimators_"]);
  const std::size_t features = whole(estimator["n_features_in_"]);
  const auto mean = [&](auto make) {
    std::vector<Call> calls = for_each(members, make);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      calls[i] = [call = calls[i],
                  subset = positions(estimator["estimators_features_"].item(i), features)](
                     const Table& rows) { return on_columns(call, rows, subset); };
    }
    return weighted_sum(std::move(calls), {}, real(estimator["n_estimators"]));
  };
  Step step(features, kAnything);
  if (class_of(estimator) == "BaggingRegressor") {
    step.predict = mean(values_of);
    return step;
  }
  step.classes = {class_labels(estimator)};
  const Labels codes = counting_labels(step.classes[0].size());
  step.predict_proba = mean([&](const Step& it) {
    return it.predict_proba ? then(shares_of(it, codes), in_double) : votes_of(it, codes, 1, 0);
  });
  step.predict = then(step.predict_proba, best_of);
  if (std::ranges::all_of(members, [](const Step& it) { return bool(it.decision_function); }))
    step.decision_function = mean([](const Step& it) { return it.decision_function; });
  return step;
}

Numbers voting_weights(const Value& estimator) {
  const auto given = estimator.find_set("weights");
  if (!given) return {};
  const std::vector<Value> named = estimator["estimators"].items();
  const Numbers all = numbers(*given, named.size());
  Numbers kept;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (word(named[i].item(1)) != "drop") kept.push_back(all[i]);
  }
  return kept;
}

Step voting(Lowering& lowering, const Value& estimator) {
  const std::vector<Step> members = lower_each(lowering, estimator["estimators_"]);
  const Numbers weights = voting_weights(estimator);
  const double total = weights.empty() ? double(members.size()) : sum_of(weights);
  Step step;
  step.inputs = shared_inputs(members);
  const auto average = [&](std::vector<Call> calls) {
    // numpy averages in one type, which is double unless all members are float32.
    for (Call& call : calls) call = then(call, in_double);
    return weighted_sum(std::move(calls), weights, total);
  };
  if (class_of(estimator) == "VotingRegressor") {
    step.predict = average(for_each(members, values_of));
    step.transform = all_of(for_each(members, values_of));
    return step;
  }
  step.classes = {labels(estimator["le_"]["classes_"])};
  const Labels codes = counting_labels(step.classes[0].size());
  if (word(estimator["voting"]) == "soft") {
    const auto shares = for_each(members, [&](const Step& it) { return shares_of(it, codes); });
    step.predict_proba = average(shares);
    step.predict = then(step.predict_proba, best_of);
    if (truth(estimator.find("flatten_transform"))) step.transform = all_of(shares);
    return step;
  }
  const auto votes = for_each(members, [&](const Step& it) { return votes_of(it, codes, 1, 0); });
  step.predict = then(weighted_sum(votes, weights, 1), best_of);
  step.transform = all_of(for_each(members, [&](const Step& it) { return choices_of(it, codes); }));
  return step;
}

Call stacked_features(const Value& estimator, const std::vector<Step>& members,
                      const Labels& codes) {
  std::vector<Call> calls;
  for (const Value& each : estimator["stack_method_"].items()) {
    if (each.is_none()) continue;
    if (calls.size() == members.size()) invalid("it has more methods than members");
    const Step& member = members[calls.size()];
    const std::string method = word(each);
    if (method == "predict") {
      calls.push_back(member.classes.empty() ? values_of(member) : choices_of(member, codes));
    } else if (method == "decision_function") {
      calls.push_back(Lowering::need(member, Method::DecisionFunction));
    } else if (method != "predict_proba") {
      each.unexpected("the name of a method");
    } else if (calls.push_back(Lowering::need(member, Method::PredictProba)); codes.size() == 2) {
      calls.back() = then(calls.back(),
                          [](const Table& it) { return columns_of(expect_columns(it, 2), {1}); });
    }
  }
  if (!truth(estimator.find("passthrough"))) return all_of(std::move(calls));
  return [made = all_of(std::move(calls))](const Table& rows) {
    return side_by_side({made(rows), rows}, rows.rows, rows.form == Table::Form::Sparse);
  };
}

Step stacking(Lowering& lowering, const Value& estimator) {
  const std::vector<Step> members = lower_each(lowering, estimator["estimators_"]);
  Step last = lowering.lower(estimator["final_estimator_"]);
  Step step;
  step.inputs = shared_inputs(members);
  if (truth(estimator.find("passthrough"))) step.inputs.unread.clear();
  Labels codes;
  if (class_of(estimator) == "StackingClassifier") {
    if (estimator["_label_encoder"].kind() == Kind::List) unchecked("it has several outputs");
    step.classes = {labels(estimator["_label_encoder"]["classes_"])};
    codes = counting_labels(step.classes[0].size());
  }
  last.predict = step.classes.empty() ? values_of(last) : choices_of(last, codes);
  step.transform = stacked_features(estimator, members, codes);
  for (const auto method : {&Step::predict, &Step::predict_proba, &Step::decision_function}) {
    if (!(last.*method)) continue;
    step.*method = then(step.transform,
                        [call = last.*method](const Table& it) { return on_derived(call, it); });
  }
  return step;
}

Call constant(Numbers values, NumberType type) {
  return [values = std::move(values), type](const Table& rows) {
    Table made(rows.rows, values.size());
    for (std::size_t row = 0; row < made.rows; ++row) std::ranges::copy(values, made[row].begin());
    return with_type(std::move(made), type);
  };
}

Step dummy_regressor(Lowering& /*lowering*/, const Value& estimator) {
  Step step;
  step.predict = constant(numbers(estimator["constant_"]), type_of(estimator["constant_"]));
  const bool is_column =
      class_of(estimator).starts_with("Column") && truth(estimator.find("output_2d_"));
  if (!is_column) step.predict = then(step.predict, flattened);
  return step;
}

Step dummy_classifier(Lowering& /*lowering*/, const Value& estimator) {
  const std::string strategy = word(estimator["_strategy"]);
  if (strategy != "prior" && strategy != "most_frequent" && strategy != "constant")
    unchecked("its answers are random");
  if (whole(estimator["n_outputs_"]) != 1) unchecked("it has several outputs");
  Numbers shares = numbers(estimator["class_prior_"]);
  Step step;
  step.classes = {class_labels(estimator)};
  if (shares.size() != step.classes[0].size()) invalid("its priors are not its classes'");
  const std::size_t chosen = strategy == "constant"
                                 ? positions_in({label(estimator["constant"])}, step.classes[0])[0]
                                 : argmax(shares);
  for (std::size_t i = 0; strategy != "prior" && i < shares.size(); ++i)
    shares[i] = i == chosen ? 1 : 0;
  step.predict_proba = constant(shares, NumberType::Float64);
  step.predict = then(constant({double(chosen)}, NumberType::Integer), flattened);
  return step;
}

}  // namespace

Rules ensemble_rules() {
  return {{"BaggingClassifier BaggingRegressor", bagging},
          {"VotingClassifier VotingRegressor", voting},
          {"StackingClassifier StackingRegressor", stacking},
          {"DummyRegressor ColumnDummyRegressor", dummy_regressor},
          {"DummyClassifier", dummy_classifier}};
}

}  // namespace firkin::predict
