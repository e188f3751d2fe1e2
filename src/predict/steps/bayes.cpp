#include <numbers>

#include "predict/scores.h"
#include "predict/weights.h"

namespace firkin::predict {
namespace {

/// `joint` gives the logarithm of each class's joint probability with a row.
Step naive_bayes(const Value& estimator, Step step, const Call& joint, std::size_t classes) {
  step.classes = {class_labels(estimator, classes)};
  step.predict = then(joint, best_of);
  step.predict_proba = then(joint, softmax);
  return step;
}

Step gaussian(Lowering& /*lowering*/, const Value& estimator) {
  Numbers constants = numbers(estimator["class_prior_"]);
  const auto means = share(targets(estimator["theta_"], constants.size()));
  const auto variances =
      share(expect_columns(targets(estimator["var_"], constants.size()), means->columns));
  for (std::size_t i = 0; i < constants.size(); ++i) {
    double spread = 0;
    for (const double variance : (*variances)[i])
      spread += std::log(2 * std::numbers::pi * variance);
    constants[i] = std::log(constants[i]) - 0.5 * spread;
  }
  const Call joint = [=](const Table& rows) {
    Table scores(rows.rows, constants.size());
    scores.type = float_type(rows.type, means->type);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for_each_stored(scores, row, [&](std::size_t i, double& score) {
        double distance = 0;
        for_each_stored(rows, row, [&](std::size_t column, double value) {
          const double gap = value - (*means)[i][column];
          distance += gap * gap / (*variances)[i][column];
        });
        score = constants[i] - 0.5 * distance;
      });
    }
    return scores;
  };
  return naive_bayes(estimator, {means->columns, kFiniteDense}, joint, constants.size());
}

Step counting(Lowering& /*lowering*/, const Value& estimator) {
  const std::string name = class_of(estimator);
  Numbers priors = numbers(estimator["class_log_prior_"]);
  Table weights = targets(estimator["feature_log_prob_"], priors.size());
  if (name == "ComplementNB" && priors.size() != 1) priors.assign(priors.size(), 0);
  for (std::size_t i = 0; name == "BernoulliNB" && i < priors.size(); ++i) {
    double all_absent = 0;
    for (double& weight : weights[i]) {
      const double absent = std::log(1 - std::exp(weight));
      weight -= absent;
      all_absent += absent;
    }
    priors[i] += all_absent;
  }
  Call joint = affine(Weights::of_rows(weights), priors);
  Step step(weights.columns, kSparse);
  if (const auto cut = name == "BernoulliNB" ? estimator.find_set("binarize") : std::nullopt) {
    const double threshold = real(*cut);
    if (threshold < 0) step.takes = kFiniteDense;
    joint = [=](const Table& rows) {
      return joint(mapped(
          rows, [least = rounded(threshold, rows.type)](double it) { return it > least ? 1 : 0; }));
    };
  }
  return naive_bayes(estimator, step, joint, priors.size());
}

Step categorical(Lowering& /*lowering*/, const Value& estimator) {
  const Numbers priors = numbers(estimator["class_log_prior_"]);
  std::vector<Table> features;
  for (const Value& each : estimator["feature_log_prob_"].items())
    features.push_back(transposed(targets(each, priors.size())));
  const Step step(features.size(), kFiniteDense);
  const Call joint = [priors, features = share(std::move(features))](const Table& rows) {
    Table scores(rows.rows, priors.size());
    for (std::size_t row = 0; row < rows.rows; ++row) {
      for_each_stored(rows, row, [&](std::size_t column, double value) {
        const Table& known = (*features)[column];
        if (value <= -1 || value >= double(known.rows))
          throw BadCell(row, column, value,
                        fmt::format("{} is not a category from 0 to {}", value, known.rows - 1));
        for_each_stored(known, static_cast<std::size_t>(value),
                        [&](auto i, double it) { scores[row][i] += it; });
      });
      for_each_stored(scores, row, [&](std::size_t i, double& score) { score += priors[i]; });
    }
    return scores;
  };
  return naive_bayes(estimator, step, joint, priors.size());
}

}  // namespace

Rules bayes_rules() {
  return {{"GaussianNB", gaussian},
          {"MultinomialNB ComplementNB BernoulliNB", counting},
          {"CategoricalNB", categorical}};
}

}  // namespace firkin::predict
