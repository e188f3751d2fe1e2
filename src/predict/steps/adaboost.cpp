#include <algorithm>
#include <cfloat>

#include "predict/steps/members.h"
#include "predict/trees/keys.h"

namespace firkin::predict {
namespace {

/// What a member adds under SAMME.R.
Table centred_logarithms(Table shares) {
  const double least = shares.type == NumberType::Float32 ? FLT_EPSILON : DBL_EPSILON;
  Table scores =
      mapped(std::move(shares), [=](double it) { return std::log(std::max(it, least)); });
  const auto classes = double(scores.columns);
  for (std::size_t row = 0; row < scores.rows; ++row) {
    const double centre = 1 / classes * sum_of(scores[row]);
    for (double& score : scores[row]) score = (classes - 1) * (score - centre);
  }
  return scores;
}

Step classifier(Lowering& lowering, const Value& estimator) {
  const std::string name = class_of(estimator);
  const std::vector<Step> members = lower_each(lowering, estimator["estimators_"]);
  Numbers weights = numbers(estimator["estimator_weights_"]);
  if (weights.size() < members.size()) invalid("it has fewer weights than members");
  const Labels classes = class_labels(estimator);
  if (classes.size() == 1) unchecked("it has one class");
  const double others = double(classes.size()) - 1;
  const bool is_real = name.starts_with("SammeR"), is_one_sided = name.starts_with("OneSided");
  if (is_real || is_one_sided) weights.resize(members.size());

  std::vector<Call> scores;
  for (const Step& member : members) {
    const double weight = weights[scores.size()];
    scores.push_back(
        is_real ? then(shares_of(member, classes), centred_logarithms)
                : votes_of(member, classes, weight, is_one_sided ? 0 : -1 / others * weight));
  }
  Step step(std::nullopt, kSparse);
  step.inputs = shared_inputs(members);
  step.classes = {classes};
  step.decision_function = then(weighted_sum(scores, {}, sum_of(weights)), second_less_first);
  step.predict = then(step.decision_function, decided);
  const auto scaled = [=](double score) { return score / others; };
  step.predict_proba = then(then_each(step.decision_function, scaled), probabilities);
  if (is_one_sided && word(estimator["probabilities"]) == "members") {
    for (std::size_t i = 0; i < members.size(); ++i) scores[i] = shares_of(members[i], classes);
    step.predict_proba =
        then(then_each(weighted_sum(scores, weights, sum_of(weights)), scaled), softmax);
  }
  return step;
}

Step regressor(Lowering& lowering, const Value& estimator) {
  const std::vector<Step> members = lower_each(lowering, estimator["estimators_"]);
  const Numbers weights = numbers(estimator["estimator_weights_"]);
  if (weights.size() < members.size()) invalid("it has fewer weights than members");
  std::vector<Call> calls(members.size());
  std::ranges::transform(members, calls.begin(), values_of);
  Step step(std::nullopt, kSparse);
  step.inputs = shared_inputs(members);
  step.predict = then(all_of(calls), [weights, count = members.size()](const Table& values) {
    Table medians = flat_table(expect_columns(values, count).rows, values.type);
    std::vector<std::pair<std::uint64_t, std::size_t>> order(count);
    Numbers running(count);
    for (std::size_t row = 0; row < values.rows; ++row) {
      for (std::size_t i = 0; i < count; ++i) order[i] = {threshold_key(values[row][i]), i};
      std::ranges::sort(order);
      for (std::size_t i = 0; i < count; ++i)
        running[i] = (i == 0 ? 0 : running[i - 1]) + weights[order[i].second];
      const auto half =
          std::ranges::find_if(running, [&](double it) { return it >= 0.5 * running.back(); });
      medians.values[row] = values[row][order[(half - running.begin()) % count].second];
    }
    return medians;
  });
  return step;
}

}  // namespace

Rules adaboost_rules() {
  return {{"AdaBoostClassifier SammeRAdaBoostClassifier OneSidedAdaBoostClassifier", classifier},
          {"AdaBoostRegressor", regressor}};
}

}  // namespace firkin::predict
