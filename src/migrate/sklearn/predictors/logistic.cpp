#include <algorithm>
#include <cmath>

#include "migrate/sklearn/predictors/edits.h"

// `multi_class` chose between one model for each class and a softmax over all. Since 1.8 the number
// of classes decides: a sigmoid for two, and a softmax for more.

namespace firkin::migration::predictors {
namespace {

constexpr std::string_view kBoth = "LogisticRegression LogisticRegressionCV";

bool is_automatic(const Part& model) {
  return model.get("multi_class").is_any({"auto", "deprecated"});
}

void keep_multi_class(const Part& model) {
  const std::int64_t classes = class_count(model);
  const bool one_vs_rest = model.get("multi_class").is("ovr") ||
                           (is_automatic(model) && model.get("solver").is("liblinear"));
  if (one_vs_rest && classes != 2) model.keep_as("Ovr" + model.class_name());
  if (model.get("multi_class").is("multinomial") && classes == 2) {
    model.keep_as("Softmax" + model.class_name());
  }
}

void restore_multi_class(const Part& model) {
  const std::string kept = model.kept_as();
  model.stop_keeping();
  const bool needs_saying = class_count(model) > 2 && model.get("solver").is("liblinear");
  if (kept.starts_with("Ovr")) {
    model.set("multi_class", "ovr");
  } else if (kept.starts_with("Softmax") || needs_saying) {
    model.set("multi_class", "multinomial");
  }
}

/// Since 1.8 the share of L1 says which penalty there is, and an infinite C that there is none.
void replace_penalty(const Part& model) {
  const Part penalty = model.get("penalty");
  const bool searches = model.is_a("LogisticRegressionCV");
  if (penalty.is_none() && !searches) model.set("C", HUGE_VAL);
  if (!penalty.is("elasticnet")) {
    const double share = penalty.is("l1") ? 1 : 0;
    searches ? model.set("l1_ratios", model.make().tuple({share})) : model.set("l1_ratio", share);
  }
  model.set("penalty", "deprecated");
}

void restore_penalty(const Part& model) {
  const std::string name = model.is_a("LogisticRegressionCV") ? "l1_ratios" : "l1_ratio";
  const Part held = model.get(name);
  if (model.get("penalty").is("deprecated")) {
    const auto shares = held.is_any({none, "warn"}) ? std::vector<double>{} : held.numbers();
    const auto all_are = [&](double share) {
      return std::ranges::count(shares, share) == std::ssize(shares);
    };
    model.set("penalty", all_are(0) ? "l2" : all_are(1) ? "l1" : "elasticnet");
  }
  if (!model.get("penalty").is("elasticnet")) model.set(name, none);
}

std::vector<double> inverses(std::vector<double> numbers) {
  for (double& number : numbers) number = 1 / number;
  return numbers;
}

/// From 1.10 the strength is `alpha`, which is 1 / C. A C that was given still works.
void add_alpha(const Part& model) {
  if (!model.get("penalty").is("deprecated")) replace_penalty(model);
  if (model.is_a("LogisticRegression")) {
    if (model.get("l1_ratio").is_none()) model.set("l1_ratio", 0.0);
    return model.set("alpha", 1.0);
  }
  if (model.get("l1_ratios").is_any({none, "warn"}))
    model.set("l1_ratios", model.make().tuple({0.0}));
  model.set("alphas", 10);
  for (const auto& [from, to] : {std::pair{"C_", "alpha_"}, {"Cs_", "alphas_"}}) {
    const auto held = model.find(from);
    if (!held) continue;
    const auto numbers = inverses(held->numbers());
    model.set(to, held->is_number() ? Given(numbers[0]) : Given(model.make().array(numbers)));
  }
}

void drop_alpha(const Part& model) {
  const bool searches = model.is_a("LogisticRegressionCV");
  const Part alpha = model.get(searches ? "alphas" : "alpha");
  if (const char* name = searches ? "Cs" : "C"; model.get(name).is("deprecated")) {
    model.set(name, !searches           ? Given(1 / alpha.number())
                    : alpha.is_number() ? Given(alpha)
                                        : Given(model.make().array(inverses(alpha.numbers()))));
  }
  model.drop("alpha alphas alpha_ alphas_");
  name_solver(model);
}

}  // namespace

void logistic_steps(Steps& steps) {
  for (const std::string_view name : words_of(kBoth)) {
    const std::string base(name);
    const std::string module = "sklearn.linear_model._logistic";
    steps.compat({"firkin.compat.logistic", "Ovr" + base, module, base,
                  "one-vs-rest training and probabilities"});
    steps.compat({"firkin.compat.logistic", "Softmax" + base, module, base,
                  "multinomial probabilities for two classes"});
  }
  steps.at({0, 18, 1}, "LogisticRegressionCV").drops("_enc");
  steps.at({0, 20}, kBoth).up([](const Part& model) {
    // Two classes had the sigmoid, however they were fitted.
    if (class_count(model) == 2) model.set("multi_class", "ovr");
  });
  steps.at({0, 21}, "LogisticRegression").adds("l1_ratio", none);
  steps.at({0, 21}, "LogisticRegressionCV").adds("l1_ratios", none);
  steps.at({0, 22}, kBoth)
      .retires("multi_class", "warn", "ovr")
      .retires("solver", "warn", "liblinear");
  keeps_three_folds(steps, "LogisticRegressionCV");
  basics(steps, kBoth, "coef_");
  steps.at({1, 4}, kBoth).retires("penalty", "none", none);
  steps.at({1, 5}, kBoth).respells("multi_class", "auto", "deprecated");
  steps.at({1, 6}, kBoth)
      .up([](const Part& model) {
        if (is_automatic(model) && model.get("solver").is("newton-cholesky")) {
          model.set("multi_class", "ovr");
        }
      })
      .down([](const Part& model) {
        const bool is_softmax = model.get("multi_class").is("multinomial") ||
                                (is_automatic(model) && class_count(model) != 2);
        if (!is_softmax || !model.get("solver").is("newton-cholesky")) return;
        model.set("solver", "newton-cg");
        model.note("the solver is now newton-cg, since newton-cholesky was only one-vs-rest then");
      });
  steps.at({1, 8}, kBoth)
      .up(keep_multi_class)
      .down(restore_multi_class)
      .removes("multi_class", "deprecated")
      .up(replace_penalty)
      .down(restore_penalty);
  steps.at({1, 8}, "LogisticRegression").up([](const Part& model) { model.set("n_jobs", none); });
  steps.at({1, 8}, "LogisticRegressionCV")
      .up([](const Part& model) { model.set_default("use_legacy_attributes", true); })
      .down([](const Part& model) {
        if (model.get("use_legacy_attributes").is(false)) {
          model.note("C_, scores_ and coefs_paths_ keep their newer shapes until a new fit");
        }
        model.drop("use_legacy_attributes");
      });
  steps.at({1, 9}, "LogisticRegressionCV").down([](const Part& model) {
    if (model.get("scoring").is("warn")) model.set("scoring", none);
  });
  steps.at({1, 10}, kBoth)
      .up(add_alpha)
      .down(drop_alpha)
      .removes("penalty", "deprecated")
      .respells("dual", false, "deprecated")
      .respells("intercept_scaling", 1, "deprecated");
  steps.at({1, 10}, "LogisticRegression").removes("n_jobs", none).retires("C", 1.0, "deprecated");
  steps.at({1, 10}, "LogisticRegressionCV")
      .renames("C_", "_C_")
      .renames("Cs_", "_Cs_")
      .retires("use_legacy_attributes", "warn", true)
      .respells("use_legacy_attributes", false, "deprecated");
}

}  // namespace firkin::migration::predictors
