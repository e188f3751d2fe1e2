#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

void tabulate_grid_scores(const Part& model) {
  if (!model.has("grid_scores_")) return;
  const Maker make = model.make();
  const auto splits = static_cast<std::size_t>(model["grid_scores_"].shape(2)[1]);
  std::vector<std::vector<double>> scores;
  for (const double score : model["grid_scores_"].numbers()) {
    if (scores.empty() || scores.back().size() == splits) scores.emplace_back();
    scores.back().push_back(score);
  }
  std::vector<double> means;
  means.reserve(scores.size());
  for (const auto& row : scores) means.push_back(mean_of(row));
  Entries results{{"alphas", make.array(model["cv_alphas_"].numbers())},
                  {"mean_test_score", make.array(means)}};
  add_split_scores(results, make, scores);
  model.set("cv_results_", make.dict(results));
  model.drop("grid_scores_ cv_alphas_");
}

/// 0.24 has keys such as "mean_score", and the next two releases have "mean_test_score" as well.
void rename_results(const Part& model) {
  if (!model.has("cv_results_")) return;
  std::map<std::string, Part> renamed;
  for (const auto& [key, scores] : model["cv_results_"].entries()) {
    std::string name = key.text();
    if (name.ends_with("_score") && !name.ends_with("_test_score"))
      name.insert(name.rfind('_'), "_test");
    renamed.emplace(name, scores);
  }
  model.set("cv_results_", model.make().dict({renamed.begin(), renamed.end()}));
}

void graphical_lasso(Steps& steps) {
  const char* module = "sklearn.covariance._graph_lasso";
  steps.at({0, 19}, "GraphLassoCV").renames("grid_scores", "grid_scores_");
  steps.at({0, 22}, "GraphLasso GraphLassoCV").up([=](const Part& model) {
    model.become(module, model.is_a("GraphLasso") ? "GraphicalLasso" : "GraphicalLassoCV");
  });
  steps.at({0, 24}, "GraphicalLassoCV").up(tabulate_grid_scores);
  steps.at({1, 2}, "GraphicalLassoCV").up(rename_results).drops("alpha");
  steps.at({1, 3}, "GraphicalLasso").adds_for_fit("covariance", none);
  steps.at({1, 3}, "GraphicalLasso GraphicalLassoCV")
      .adds_for_fit("eps", std::numeric_limits<double>::epsilon());
}

void threshold_to_offset(const Part& envelope) {
  if (const auto threshold = envelope.find("threshold_")) {
    envelope.set("offset_", envelope.make().scalar(-threshold->number()));
    envelope.drop("threshold_");
  }
  envelope.keep_as("CubeRootEllipticEnvelope");
}

}  // namespace

void covariance_steps(Steps& steps) {
  graphical_lasso(steps);
  steps.compat({"firkin.compat.covariance", "CubeRootEllipticEnvelope",
                "sklearn.covariance._elliptic_envelope", "EllipticEnvelope",
                "a decision function on the cube roots of the distances"});
  steps.at({0, 20}, "EllipticEnvelope").up(threshold_to_offset);
  inputs_from(steps,
              "EllipticEnvelope EmpiricalCovariance GraphicalLasso GraphicalLassoCV LedoitWolf "
              "MinCovDet OAS ShrunkCovariance",
              "location_");
}

}  // namespace firkin::migration
