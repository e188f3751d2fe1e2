#include "migrate/sklearn/gradient_boosting_init.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

namespace firkin::migration {
namespace {

constexpr std::string_view kOldInitEstimators =
    "MeanEstimator QuantileEstimator LogOddsEstimator ScaledLogOddsEstimator "
    "PriorProbabilityEstimator ZeroEstimator";

bool is_fitted(const Part& booster) { return booster.has("estimators_"); }
std::int64_t trees_per_stage(const Part& booster) { return booster["estimators_"].shape(2)[1]; }

/// Adds `amount` to every score, through the trees of the first stage. A constant can be carried
/// this way by the library's own class.
void shift_scores(const Part& booster, double amount) {
  const double rate = booster["learning_rate"].number();
  if (rate == 0)
    booster.refuse("its learning rate is 0, so its trees cannot carry its first guess");
  const Maker make = booster.make();
  std::vector<Part> members = booster["estimators_"].items();
  const auto count = std::min<std::int64_t>(trees_per_stage(booster), std::ssize(members));
  for (Part& member : std::span(members).first(static_cast<std::size_t>(count))) {
    const Part tree = member["tree_"].copy();
    std::vector<double> values = tree["values"].numbers();
    for (double& value : values) value += amount / rate;
    tree.set("values", make.array(values, tree["values"].shape()));
    member = member.copy();
    member.set("tree_", tree);
  }
  booster.set("estimators_", make.objects(givens(members), booster["estimators_"].shape()));
}

/// Has the compat class make the first guess as the saving release did, whatever is installed.
void keep_first_guess(const Part& classifier) {
  if (classifier.has("_first_guess")) return;
  const Release origin = classifier.saved_by();
  classifier.keep_as(kFirstGuessClassifier);
  classifier.set("_first_guess", origin < Release{0, 21}  ? "scores"
                                 : origin < Release{1, 4} ? "logarithms"
                                                          : "centred logarithms");
  classifier.set("_first_guess_margin", origin < Release{1, 8} ? double{FLT_EPSILON} : DBL_EPSILON);
}

/// The first guess's probabilities, if they are the same for all rows and no release clips them.
std::optional<std::vector<double>> plain_priors(const Part& classifier) {
  const Part init = classifier["init_"];
  if (!init.is_a("DummyClassifier") || !init["strategy"].is("prior")) return std::nullopt;
  auto priors = init["class_prior_"].numbers();
  const auto is_inside = [](double p) { return p >= FLT_EPSILON && p <= 1.0 - FLT_EPSILON; };
  if (priors.empty() || !std::ranges::all_of(priors, is_inside)) return std::nullopt;
  return priors;
}

Part make_constant(const Maker& make, const Part& old) {
  const bool is_mean = old.is_a("MeanEstimator");
  const double constant = old[is_mean ? "mean" : "quantile"].number();
  return make.estimator("sklearn.dummy", "DummyRegressor",
                        {{"strategy", is_mean ? "mean" : "quantile"},
                         {"constant", none},
                         {"quantile", old.get("alpha")},
                         {"output_2d_", false},
                         {"n_outputs_", 1},
                         {"constant_", make.filled({1, 1}, constant)}});
}

Part make_priors(const Maker& make, const std::vector<double>& priors) {
  std::vector<std::int64_t> classes(priors.size());
  std::iota(classes.begin(), classes.end(), 0);
  return make.estimator("sklearn.dummy", "DummyClassifier",
                        {{"strategy", "prior"},
                         {"_strategy", "prior"},
                         {"random_state", none},
                         {"constant", none},
                         {"sparse_output_", false},
                         {"output_2d_", false},
                         {"n_outputs_", 1},
                         {"classes_", make.integers(classes)},
                         {"n_classes_", priors.size()},
                         {"class_prior_", make.array(priors)}});
}

/// The shares of the classes were themselves the scores, which are now the shares' logarithms.
void replace_class_shares(const Part& classifier, std::vector<double> scores) {
  double total = 0;
  for (double& score : scores) total += score = std::exp(score);
  for (double& score : scores) score /= total;
  classifier.set("init_", make_priors(classifier.make(), scores));
  shift_scores(classifier, std::log(total));
}

/// A score of exactly zero takes classes that balance in the first guess and in a first leaf.
bool may_tie(const Part& classifier) {
  const auto priors = plain_priors(classifier);
  if (!classifier["init_"].is("zero") && !(priors && priors->front() == 0.5)) return false;
  return classifier["loss"].is("log_loss") && !classifier["learning_rate"].is(0) &&
         std::ranges::count(classifier["estimators_"].item(0)["tree_"]["values"].numbers(), 0.0) >
             0;
}

void cross_centring(const Part& classifier, double direction) {
  if (!is_fitted(classifier)) return;
  if (trees_per_stage(classifier) == 1) {
    constexpr double kBelowRounding = 1e-14;
    if (may_tie(classifier)) shift_scores(classifier, -direction * kBelowRounding);
    return;
  }
  if (classifier["init_"].is("zero") || classifier.has("_first_guess")) return;
  const auto priors = plain_priors(classifier);
  if (!priors) return keep_first_guess(classifier);
  double sum = 0;
  for (const double prior : *priors) sum += std::log(prior);
  shift_scores(classifier, direction * sum / static_cast<double>(priors->size()));
}

}  // namespace

void replace_init_estimators(const Part& booster) {
  if (const Part asked = booster.get("init"); asked.is_a(kOldInitEstimators)) {
    booster.set("init", asked.is_a("ZeroEstimator") ? Given("zero") : none);
  }
  if (!is_fitted(booster)) return;
  const Part old = booster["init_"];
  const bool is_classifier = booster.is_a("GradientBoostingClassifier");
  if (old.is_a("ZeroEstimator")) {
    booster.set("init_", "zero");
  } else if (old.is_a("MeanEstimator QuantileEstimator") && !is_classifier) {
    booster.set("init_", make_constant(booster.make(), old));
  } else if (old.is_a("LogOddsEstimator ScaledLogOddsEstimator") && is_classifier) {
    const double scale = booster["loss"].is("exponential") ? 2 : 1;
    const double share = 1 / (1 + std::exp(-scale * old["prior"].number()));
    booster.set("init_", make_priors(booster.make(), {1 - share, share}));
    if (!plain_priors(booster)) booster.refuse("one of its classes is too rare to be expressed");
  } else if (old.is_a("PriorProbabilityEstimator") && is_classifier) {
    replace_class_shares(booster, old["priors"].numbers());
  } else if (old.is_a(kOldInitEstimators)) {
    booster.refuse("its init estimator is not one for its task");
  } else if (is_classifier) {
    keep_first_guess(booster);
  }
}

void centre_first_guess(const Part& classifier) { cross_centring(classifier, 1); }
void uncentre_first_guess(const Part& classifier) { cross_centring(classifier, -1); }

void keep_clipping(const Part& classifier) {
  if (is_fitted(classifier) && !classifier["init_"].is("zero") && !plain_priors(classifier)) {
    keep_first_guess(classifier);
  }
}

}  // namespace firkin::migration
