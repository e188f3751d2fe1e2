#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

constexpr std::string_view kReal = "SammeRAdaBoostClassifier";
constexpr std::string_view kOneSided = "OneSidedAdaBoostClassifier";

/// Until 1.3.1 a member that voted for one class gave nothing to the others.
void keep_one_sided_votes(const Part& booster) {
  if (!booster.has("estimators_") || !booster["algorithm"].is("SAMME")) return;
  booster.keep_as(kOneSided);
  booster.set("probabilities", booster.saved_by() < Release{0, 22} ? "members" : "votes");
}

void refuse_symmetric_votes(const Part& booster) {
  if (booster.has("estimators_") && booster.kept_as().empty() && booster["algorithm"].is("SAMME")) {
    booster.refuse("that release weighs the votes of SAMME differently", "Upgrade to 1.3.1.");
  }
}

void keep_real_boosting(const Part& booster) {
  if (booster.get("algorithm").is("SAMME.R") && booster.kept_as().empty()) booster.keep_as(kReal);
  booster.set("algorithm", "deprecated");
}

void name_algorithm(const Part& booster) {
  const bool real = booster.kept_as() == kReal;
  booster.set("algorithm", real ? "SAMME.R" : "SAMME");
  if (real) booster.stop_keeping();
}

}  // namespace

void adaboost_steps(Steps& steps) {
  const std::string module = "sklearn.ensemble._weight_boosting";
  const std::string classifier = "AdaBoostClassifier";
  steps.compat(
      {"firkin.compat.adaboost", std::string(kReal), module, classifier, "the SAMME.R algorithm"});
  steps.compat({"firkin.compat.adaboost", std::string(kOneSided), module, classifier,
                "the scores and probabilities that SAMME gave"});
  steps.at({1, 3, 1}, classifier).up(keep_one_sided_votes).down(refuse_symmetric_votes);
  steps.at({1, 6}, classifier).up(keep_real_boosting).down(name_algorithm);
  steps.at({1, 8}, classifier).removes("algorithm", "deprecated");
}

}  // namespace firkin::migration
