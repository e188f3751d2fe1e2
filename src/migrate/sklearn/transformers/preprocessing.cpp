#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kCompat = "firkin.compat.preprocessing";
constexpr const char* kData = "sklearn.preprocessing._data";

void scalers(Steps& steps) {
  inputs_from(steps, "MinMaxScaler MaxAbsScaler RobustScaler StandardScaler", "scale_");
  inputs_from(steps, "StandardScaler", "mean_");
  inputs_from(steps, "RobustScaler", "center_");
  steps.at({0, 20}, "StandardScaler").up([](const Part& scaler) {
    const Part seen = scaler.get("n_samples_seen_");
    if (seen.kind() != Kind::Int) return;
    scaler.set("n_samples_seen_", scaler.make().scalar(seen.number(), "<i8"));
  });
  steps.at({0, 20}, "RobustScaler").up([](const Part& scaler) {
    const bool learns = scaler["with_centering"].truth() || scaler["with_scaling"].truth();
    if (learns && !scaler.has("center_") && !scaler.has("scale_")) return;
    scaler.set_default("center_", none);
    scaler.set_default("scale_", none);
  });
  steps.at({0, 24}, "MinMaxScaler").adds("clip", false);
  steps.at({0, 24}, "RobustScaler").adds_for_fit("unit_variance", false);
  steps.at({1, 2}, "MinMaxScaler RobustScaler StandardScaler")
      .up(lists_to_tuples("feature_range quantile_range"))
      .up(numbers_to_flags("copy with_mean with_std with_centering with_scaling"));
  steps.at({1, 8}, "MaxAbsScaler").adds("clip", false);

  steps.compat({kCompat, "SignedMaxNormalizer", kData, "Normalizer",
                "dividing each row by its greatest value, not its greatest magnitude"});
  steps.at({0, 23}, "Normalizer").up([](const Part& normalizer) {
    if (normalizer["norm"].is("max")) normalizer.keep_as("SignedMaxNormalizer");
  });
  inputs_from(steps, "KernelCenterer", "K_fit_rows_");
}

/// 0.20.0 took the logarithm wherever lambda was beyond 0 or 2, instead of only at them.
void require_sound_lambdas(const Part& transformer) {
  if (!transformer["method"].is("yeo-johnson") || !transformer.has("lambdas_")) return;
  for (const double lambda : transformer["lambdas_"].numbers()) {
    if (lambda < 0 || lambda > 2) {
      transformer.refuse(
          fmt::format("that release used a faulty formula for its lambda of {:.3}", lambda));
    }
  }
}

void distributions(Steps& steps) {
  steps.compat({kCompat, "ClippedQuantileTransformer", kData, "QuantileTransformer",
                "uniform outputs just inside 0 and 1"});
  steps.at({0, 21}, "QuantileTransformer").up([](const Part& transformer) {
    if (const auto references = transformer.find("references_")) {
      transformer.set_default("n_quantiles_", references->size());
    }
    if (transformer["output_distribution"].is("uniform")) {
      transformer.keep_as("ClippedQuantileTransformer");
    }
  });
  inputs_from(steps, "QuantileTransformer", "quantiles_", 1);
  steps.at({1, 5}, "QuantileTransformer").down(replacing_for_fit("subsample", none, INT64_MAX));

  steps.at({0, 20, 1}, "PowerTransformer").up(require_sound_lambdas);
  inputs_from(steps, "PowerTransformer", "lambdas_");
}

/// 0.20.0 fitted the encoder on each call of `transform`.
void fit_bin_encoder(const Part& discretizer) {
  const Part encoder = discretizer.get("_encoder");
  if (!encoder.has("categories")) return;
  encoder.set_default("categories_", encoder["categories"]);
}

void bins(Steps& steps) {
  steps.compat({kCompat, "TolerantKBinsDiscretizer", "sklearn.preprocessing._discretization",
                "KBinsDiscretizer", "values just below an edge in the bin above it"});
  steps.at({0, 20, 1}, "KBinsDiscretizer").up(fit_bin_encoder);
  steps.at({0, 24}, "KBinsDiscretizer").adds("dtype", none);
  inputs_from(steps, "KBinsDiscretizer", "n_bins_");
  steps.at({1, 1}, "KBinsDiscretizer")
      .adds_for_fit("subsample", none)
      .adds_for_fit("random_state", none)
      .up([](const Part& discretizer) { discretizer.keep_as("TolerantKBinsDiscretizer"); });
  steps.at({1, 5}, "KBinsDiscretizer").up([](const Part& discretizer) {
    if (!discretizer.get("subsample").is("warn")) return;
    const bool sampled =
        discretizer.saved_by() >= Release{1, 3} && discretizer["strategy"].is("quantile");
    discretizer.set("subsample", sampled ? Given(200000) : Given(none));
  });
  steps.at({1, 7}, "KBinsDiscretizer")
      .adds_for_fit("quantile_method", "linear")
      .down([](const Part& discretizer) {
        if (discretizer.get("quantile_method").is("warn")) discretizer.drop("quantile_method");
      });
  steps.at({1, 9}, "KBinsDiscretizer").retires("quantile_method", "warn", "linear");
}

/// A spline's attributes are the keywords of its adapter.
Part wrapping(const Part& spline) {
  const std::vector<Part> old = spline.slot(ObjectNode::kKeywords).items();
  std::vector<Given> keywords = givens(old);
  for (std::size_t i = 0; i + 1 < old.size(); i += 2) {
    if (old[i].is("extrapolate")) keywords[i + 1] = "periodic";
  }
  Part copy = spline.copy();
  copy.set_slot(ObjectNode::kKeywords, spline.make().tuple(keywords));
  return copy;
}

/// From 1.10 constant features are marked, and it is for the splines to wrap a periodic one.
void mark_splines(const Part& transformer) {
  if (!transformer.has("bsplines_")) return;
  const bool is_periodic = transformer["extrapolation"].is("periodic");
  std::vector<Given> splines;
  std::vector<std::int64_t> is_constant;
  for (const Part& spline : transformer["bsplines_"].items()) {
    const std::vector<double> knots = spline["t"].numbers();
    is_constant.push_back(!knots.empty() && knots.front() == knots.back() ? 1 : 0);
    splines.emplace_back(is_periodic ? wrapping(spline) : spline);
  }
  transformer.set("bsplines_", transformer.make().list(splines));
  transformer.set("_unique_knot_mask", transformer.make().integers(is_constant, {}, "|b1"));
}

void expansions(Steps& steps) {
  steps.at({0, 21}, "PolynomialFeatures").adds("order", "C");
  steps.at({1, 0}, "PolynomialFeatures").up([](const Part& features) {
    if (!features.has("n_output_features_")) return;
    features.rename("n_input_features_", "n_features_in_");
    features.set("_min_degree", 0);
    features.set("_max_degree", features["degree"]);
    features.set("_n_out_full", features["n_output_features_"]);
  });
  steps.at({1, 3}, "SplineTransformer").adds("sparse_output", false);
  steps.at({1, 8}, "SplineTransformer").adds("handle_missing", "error");
  steps.at({1, 10}, "SplineTransformer").up(mark_splines).drops_going_down("_unique_knot_mask");
}

void functions(Steps& steps) {
  steps.at({0, 20}, "FunctionTransformer").adds_for_fit("check_inverse", false);
  steps.at({0, 22}, "FunctionTransformer")
      .up([](const Part& transformer) {
        const Part pass_y = transformer.get("pass_y");
        if (pass_y.truth() && !pass_y.is("deprecated")) {
          transformer.refuse("it passes y to its function, which is no longer done");
        }
      })
      .removes("pass_y", "deprecated")
      .drops("_validate")
      .retires("validate", none, true);
  steps.at({1, 1}, "FunctionTransformer").adds("feature_names_out", none);
}

}  // namespace

void preprocessing_steps(Steps& steps) {
  scalers(steps);
  distributions(steps);
  bins(steps);
  expansions(steps);
  functions(steps);
}

}  // namespace firkin::migration
