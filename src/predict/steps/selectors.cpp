#include <algorithm>
#include <cfloat>
#include <map>
#include <numeric>

#include "graph/parsing.h"
#include "predict/scores.h"
#include "predict/special.h"
#include "predict/steps/importances.h"

namespace firkin::predict {
namespace {

using Mask = std::vector<bool>;

Step selecting(const Mask& mask) {
  Positions kept;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) kept.push_back(i);
  }
  Step step(mask.size(), kAnything);
  step.transform = [kept = share(std::move(kept))](const Table& rows) {
    if (kept->empty()) return with_type(Table(rows.rows, 0), rows.type);
    // numpy has made one array of all the columns by now.
    Table made = columns_of(rows, *kept);
    made.type = rows.type;
    made.column_types.clear();
    return made;
  };
  return step;
}

template <class Test>
Mask where(const Numbers& values, Test test) {
  Mask mask(values.size());
  std::transform(values.begin(), values.end(), mask.begin(), test);
  return mask;
}

/// The positions of the values from the least, with equal ones in their order.
Positions rising(const Numbers& values) {
  Positions order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t i) { return std::isnan(values[i]) ? kInfinity : values[i]; });
  return order;
}

Mask best_scores(const Value& estimator, bool by_count, const Value& amount) {
  Numbers scores = numbers(estimator["scores_"]);
  for (double& score : scores) score = std::isnan(score) ? -DBL_MAX : score;
  Mask mask(scores.size(), word(amount) == "all" || (!by_count && real(amount) == 100));
  if (mask.empty() || mask[0] || real(amount) == 0) return mask;
  if (by_count) {
    const Positions order = rising(scores);
    for (const std::size_t i : std::span(order).last(std::min(whole(amount), order.size())))
      mask[i] = true;
    return mask;
  }
  const double threshold = percentile(scores, 100 - real(amount));
  mask = where(scores, [=](double score) { return score > threshold; });
  double room = std::trunc(double(scores.size()) * real(amount) / 100) -
                double(std::count(mask.begin(), mask.end(), true));
  // A negative end of a slice counts from the last of the ties.
  if (room < 0) room += double(std::ranges::count(scores, threshold));
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] == threshold && room-- > 0) mask[i] = true;
  }
  return mask;
}

Mask significant(const Value& estimator, std::string_view mode, double alpha) {
  const Numbers chances = numbers(estimator["pvalues_"]);
  const auto count = double(chances.size());
  if (mode != "fdr")
    return where(chances, [&](double it) { return it < (mode == "fwe" ? alpha / count : alpha); });
  double limit = -1, rank = 0;
  for (const std::size_t i : rising(chances)) {
    if (chances[i] <= alpha / count * ++rank) limit = chances[i];
  }
  return where(chances, [=](double it) { return it <= limit; });
}

Step univariate(Lowering& /*lowering*/, const Value& estimator) {
  static const std::map<std::string_view, std::pair<std::string, const char*>> kModes{
      {"SelectKBest", {"k_best", "k"}},
      {"SelectPercentile", {"percentile", "percentile"}},
      {"SelectFpr", {"fpr", "alpha"}},
      {"SelectFdr", {"fdr", "alpha"}},
      {"SelectFwe", {"fwe", "alpha"}}};
  const auto known = kModes.find(class_of(estimator));
  const auto [mode, amount] =
      known != kModes.end() ? known->second : std::pair(word(estimator["mode"]), "param");
  if (mode == "k_best" || mode == "percentile")
    return selecting(best_scores(estimator, mode == "k_best", estimator[amount]));
  return selecting(significant(estimator, mode, real(estimator[amount])));
}

Step by_variance(Lowering& /*lowering*/, const Value& estimator) {
  const double threshold = real(estimator["threshold"]);
  return selecting(
      where(numbers(estimator["variances_"]), [=](double it) { return it > threshold; }));
}

bool has_l1_penalty(const Value& model) {
  const std::string name = class_of(model);
  const auto penalty = model.find("penalty");
  if ((penalty && word(*penalty) == "l1") || name.find("Lasso") != std::string::npos) return true;
  if (!name.starts_with("ElasticNet") && !name.starts_with("LogisticRegression")) return false;
  const auto ratios = model.find_set(name.ends_with("CV") ? "l1_ratio_" : "l1_ratio");
  return ratios && std::ranges::all_of(labels(*ratios), [](const Label& it) {
           return std::abs(it.number - 1) <= 1e-5 + 1e-8;
         });
}

double threshold_for(const Value& given, const Value& model, const Numbers& importances) {
  if (given.is_none() && has_l1_penalty(model)) return 1e-5;
  std::string rule = given.is_none() ? "mean" : word(given);
  if (rule.empty()) return real(given);
  std::erase(rule, ' ');
  const std::size_t star = rule.find('*');
  const auto factor = star == std::string::npos ? 1.0 : parse_number<double>(rule.substr(0, star));
  const std::string reference = rule.substr(star + 1);
  if (!factor || (reference != "mean" && reference != "median")) given.unexpected("a threshold");
  if (reference == "mean") return *factor * (sum_of(importances) / double(importances.size()));
  const Positions order = rising(importances);
  return *factor *
         ((importances[order[(order.size() - 1) / 2]] + importances[order[order.size() / 2]]) / 2);
}

Step from_model(Lowering& /*lowering*/, const Value& estimator) {
  const Value model = estimator[estimator.find("estimator_") ? "estimator_" : "estimator"];
  Numbers importances = importances_for(estimator, model);
  if (importances.empty()) invalid("its model has no features");
  const double threshold = threshold_for(estimator["threshold"], model, importances);
  Mask mask = where(importances, [=](double it) { return !(it < threshold); });
  if (!estimator.find_set("max_features")) return selecting(mask);
  for (double& importance : importances) importance = -importance;
  const Positions order = rising(importances);
  const std::size_t most =
      whole(estimator[estimator.find("max_features_") ? "max_features_" : "max_features"]);
  for (std::size_t i = most; i < order.size(); ++i) mask[order[i]] = false;
  return selecting(mask);
}

Step sequential(Lowering& /*lowering*/, const Value& estimator) {
  return selecting(where(numbers(estimator["support_"]), [](double flag) { return flag != 0; }));
}

/// It also predicts, with the model that it fitted on its features.
Step recursive(Lowering& lowering, const Value& estimator) {
  Step step = sequential(lowering, estimator);
  const Step model = lowering.lower(estimator["estimator_"]);
  step.classes = model.classes;
  for (const auto method : {&Step::predict, &Step::predict_proba, &Step::decision_function}) {
    if (model.*method)
      step.*method = then(step.transform,
                          [call = model.*method](const Table& it) { return on_derived(call, it); });
  }
  return step;
}

}  // namespace

Rules selector_rules() {
  return {{"SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect",
           univariate},
          {"VarianceThreshold", by_variance},
          {"SelectFromModel", from_model},
          {"SequentialFeatureSelector", sequential},
          {"RFE RFECV", recursive}};
}

}  // namespace firkin::predict
