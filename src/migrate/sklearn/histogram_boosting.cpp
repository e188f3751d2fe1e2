#include <algorithm>
#include <array>

#include "migrate/records.h"
#include "migrate/sklearn/common.h"
#include "migrate/sklearn/families.h"
#include "migrate/sklearn/losses.h"

namespace firkin::migration {
namespace {

constexpr std::array<RecordField, 13> kNodeLayout{{{"value", "<f8"},
                                                   {"count", "<u4"},
                                                   {"feature_idx", "<i8"},
                                                   {"num_threshold", "<f8", "threshold"},
                                                   {"missing_go_to_left", "|u1"},
                                                   {"left", "<u4"},
                                                   {"right", "<u4"},
                                                   {"gain", "<f8"},
                                                   {"depth", "<u4"},
                                                   {"is_leaf", "|u1"},
                                                   {"bin_threshold", "|u1"},
                                                   {"is_categorical", "|u1"},
                                                   {"bitset_idx", "<u4"}}};
enum Field : std::uint8_t { kCount = 1, kFeature, kMissingGoLeft = 4, kLeft, kRight, kIsLeaf = 9 };

/// The last bin is kept for missing values.
constexpr std::int64_t kMostBins = 255;

/// The layouts of 0.21 to 1.2 each only add to the last, so one conversion serves them all.
void update_nodes(const Part& predictor, std::string_view feature_type) {
  auto layout = kNodeLayout;
  layout[kFeature].code = feature_type;
  Records nodes(predictor["nodes"], layout);
  for (std::int64_t node = 0; !nodes.had(kMissingGoLeft) && node < nodes.size(); ++node) {
    if (nodes.integer(node, kIsLeaf) != 0) continue;
    const bool left_is_larger = nodes.integer(nodes.integer(node, kLeft), kCount) >
                                nodes.integer(nodes.integer(node, kRight), kCount);
    nodes.set(node, kMissingGoLeft, left_is_larger ? 1 : 0);
  }
  predictor.set("nodes", nodes.array());
}

void add_bitsets(const Part& predictor) {
  for (const char* name : {"raw_left_cat_bitsets", "binned_left_cat_bitsets"}) {
    if (!predictor.has(name)) predictor.set(name, predictor.make().filled({0, 8}, 0, "<u4"));
  }
}

/// Predictions use the trees' own thresholds, so merging the last two of 256 bins changes none.
void add_missing_bin(const Part& mapper) {
  if (!mapper.has("max_bins")) return;
  const std::int64_t bins = std::clamp<std::int64_t>(mapper["max_bins"].integer(), 1, kMostBins);
  const Maker make = mapper.make();
  std::vector<Given> thresholds;
  std::vector<std::int64_t> counts;
  for (const Part& feature : mapper["bin_thresholds_"].items()) {
    std::vector<double> edges = feature.numbers();
    edges.resize(std::min(edges.size(), static_cast<std::size_t>(bins - 1)));
    thresholds.emplace_back(make.array(edges));
    counts.push_back(std::ssize(edges) + 1);
  }
  mapper.drop("max_bins actual_n_bins_");
  mapper.set("n_bins", bins + 1);
  mapper.set("missing_values_bin_idx_", bins);
  mapper.set("bin_thresholds_", make.list(thresholds));
  mapper.set("n_bins_non_missing_", make.integers(counts, {}, "<u4"));
}

void mark_numerical(const Part& mapper) {
  if (mapper.has("is_categorical_")) return;
  mapper.set("is_categorical_", mapper.make().filled({mapper["bin_thresholds_"].size()}, 0, "|u1"));
}

void spell_out_early_stopping(const Part& booster) {
  const bool stops = booster["n_iter_no_change"].truth();
  booster.set("early_stopping", stops);
  if (!stops) booster.set("n_iter_no_change", 10);
}

void use_shared_loss(const Part& booster) {
  struct Names {
    std::string_view old_class;
    std::string_view new_class;
    const char* parameter;
  };
  constexpr std::array<Names, 5> kNames{{
      {"LeastSquares", "HalfSquaredError", "squared_error"},
      {"LeastAbsoluteDeviation", "AbsoluteError", "absolute_error"},
      {"Poisson", "HalfPoissonLoss", "poisson"},
      {"BinaryCrossEntropy", "HalfBinomialLoss", "log_loss"},
      {"CategoricalCrossEntropy", "HalfMultinomialLoss", "log_loss"},
  }};
  const auto names_of = [&](const Part& loss) {
    const auto* found = std::ranges::find(kNames, loss.class_name(), &Names::old_class);
    if (found == kNames.end()) booster.refuse("its loss is not one of scikit-learn's");
    return *found;
  };
  if (booster["loss"].is_object()) booster.set("loss", names_of(booster["loss"]).parameter);
  if (!booster.has("_predictors")) return;
  const auto baseline = booster["_baseline_prediction"].numbers();
  booster.set("_baseline_prediction",
              booster.make().array(baseline, Shape{1, std::ssize(baseline)}));
  booster.set("_loss", make_loss(booster.make(), names_of(booster["_loss"]).new_class,
                                 static_cast<double>(baseline.size())));
}

/// Without a preprocessor the trees still get the caller's own category codes, in the caller's
/// order of columns. A new fit moves those columns to the front, so it must start afresh.
void do_without_preprocessor(const Part& booster) {
  if (!booster.has("_predictors")) return;
  booster.set("_preprocessor", none);
  booster.set("_feature_subsample_rng", none);
  booster.set("_is_categorical_remapped", booster.get("is_categorical_"));
  if (booster.get("is_categorical_").is_none() || !booster.get("warm_start").truth()) return;
  booster.set("warm_start", false);
  booster.note("warm_start is now off, since new trees would read the categories differently");
}

void refuse_preprocessor(const Part& booster) {
  if (!booster.get("_preprocessor").is_none()) {
    booster.refuse("it encodes its own categorical features, which that release cannot");
  }
  if (booster.get("categorical_features").is_any({"warn", "from_dtype"})) {
    booster.set("categorical_features", none);
  }
  booster.drop("_preprocessor _feature_subsample_rng _is_categorical_remapped _raw_predict");
}

/// The preprocessor holds `partial(check_array, ...)`, one of whose keywords was renamed.
Edit renaming_keyword(const std::string& from, const std::string& to) {
  return [=](const Part& booster) {
    const Part preprocessor = booster.get("_preprocessor");
    if (preprocessor.is_none()) return;
    for (const char* steps : {"transformers", "transformers_"}) {
      const Part function = preprocessor[steps].item(1).item(1)["func"];
      std::vector<Part> state = function.slot(ObjectNode::kState).items();
      const Part keywords = function.slot(ObjectNode::kState).item(2);
      if (!keywords.has(from)) continue;
      state[2] = with_entry(with_entry(keywords, from, std::nullopt), to, keywords[from]);
      function.set_slot(ObjectNode::kState, booster.make().tuple(givens(state)));
    }
  };
}

}  // namespace

void histogram_boosting_steps(Steps& steps) {
  const std::string classifier = "HistGradientBoostingClassifier";
  const std::string regressor = "HistGradientBoostingRegressor";
  const std::string both = classifier + " " + regressor;

  steps.at({0, 22}, "_BinMapper").up(add_missing_bin);
  steps.at({0, 22}, both)
      .adds("warm_start", false)
      .retires("max_bins", 256, kMostBins)
      .up(once_fitted("_predictors", defaulting("_random_seed", 0)));
  steps.at({0, 23}, both)
      .adds("monotonic_cst", none)
      .up(spell_out_early_stopping)
      .up(counting_features("n_features_"));
  steps.at({0, 24}, "TreePredictor").up(add_bitsets);
  steps.at({0, 24}, "_BinMapper")
      .adds("is_categorical", none)
      .adds("known_categories", none)
      .up(mark_numerical);
  steps.at({0, 24}, both)
      .adds("categorical_features", none)
      .renames("bin_mapper_", "_bin_mapper")
      .renames("n_features_", "_n_features")
      .renames("loss_", "_loss")
      .drops("scorer_")
      .up(once_fitted("_predictors", defaulting("is_categorical_", none)));
  steps.at({1, 0}, "_BinMapper").adds("n_threads", none);
  steps.at({1, 10}, "_BinMapper").renames("n_threads", "max_n_threads");
  steps.at({1, 1}, both).up(use_shared_loss);
  steps.at({1, 1}, regressor).adds("quantile", none);
  steps.at({1, 2}, both).adds("interaction_cst", none);
  steps.at({1, 2}, classifier).adds("class_weight", none);
  steps.at({1, 2}, regressor)
      .retires("loss", "least_squares", "squared_error")
      .retires("loss", "least_absolute_deviation", "absolute_error");
  const Edit with_narrow_features = [](const Part& predictor) { update_nodes(predictor, "<u4"); };
  steps.at({1, 3}, "TreePredictor").up(with_narrow_features);
  steps.at({1, 3, 1}, "TreePredictor")
      .up([](const Part& predictor) { update_nodes(predictor, "<i8"); })
      .down(with_narrow_features);
  // Each fit makes its own scorer.
  steps.at({1, 3}, both).drops("_scorer");
  steps.at({1, 3}, classifier)
      .retires("loss", "auto", "log_loss")
      .retires("loss", "binary_crossentropy", "log_loss")
      .retires("loss", "categorical_crossentropy", "log_loss");
  steps.at({1, 4}, both)
      .adds_for_fit("max_features", 1.0)
      .up(do_without_preprocessor)
      .down(refuse_preprocessor);
  steps.at({1, 6}, both)
      .retires("categorical_features", "warn", none)
      .up(renaming_keyword("force_all_finite", "ensure_all_finite"))
      .down(renaming_keyword("ensure_all_finite", "force_all_finite"));
  steps.at({1, 7}, classifier).drops_going_down("_label_encoder");
}

}  // namespace firkin::migration
