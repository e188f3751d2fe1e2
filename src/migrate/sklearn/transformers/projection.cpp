#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

/// These were ignored beside a kernel function, and are now an error.
void clear_unused_kernel_parameters(const Part& nystroem) {
  if (nystroem["kernel"].is_text()) return;
  for (const char* name : {"gamma", "coef0", "degree"}) nystroem.set(name, none);
}

void count_sketched_features(const Part& sketch) {
  const auto width = extent(sketch.get("indexHash_"), 1);
  if (width) sketch.set_default("n_features_in_", *width - (sketch["coef0"].is(0) ? 0 : 1));
}

void kernel_approximations(Steps& steps) {
  inputs_from(steps, "RBFSampler SkewedChi2Sampler", "random_weights_");
  outputs_from(steps, "RBFSampler SkewedChi2Sampler", "random_weights_", 1);
  steps.at({1, 3}, "AdditiveChi2Sampler").renames("sample_interval_", "_sample_interval");
  steps.at({1, 5}, "AdditiveChi2Sampler").drops("_sample_interval");
  steps.at({0, 21}, "Nystroem").up(clear_unused_kernel_parameters);
  steps.at({0, 24}, "Nystroem").adds_for_fit("n_jobs", none);
  inputs_from(steps, "Nystroem", "components_", 1);
  outputs_from(steps, "Nystroem", "components_");
  steps.at({1, 1}, "PolynomialCountSketch").up(count_sketched_features).up([](const Part& sketch) {
    if (sketch.has("indexHash_")) sketch.set_default("_n_features_out", sketch["n_components"]);
  });
}

void random_projections(Steps& steps) {
  const char* both = "GaussianRandomProjection SparseRandomProjection";
  // The constructor used to set these, which would now pass for a fit.
  steps.at({0, 19}, both).up([](const Part& projection) {
    if (projection.get("components_").is_none())
      projection.drop("components_ n_components_ density_");
  });
  inputs_from(steps, both, "components_", 1);
  steps.at({1, 1}, both).adds("compute_inverse_components", false);
  steps.at({1, 1}, "GaussianRandomProjection").drops("dense_output");
  outputs_from(steps, both, "components_", 0, {1, 3});
}

}  // namespace

void projection_steps(Steps& steps) {
  kernel_approximations(steps);
  random_projections(steps);
}

}  // namespace firkin::migration
