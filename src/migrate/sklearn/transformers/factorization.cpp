#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

constexpr const char* kCompat = "firkin.compat.decomposition";
constexpr const char* kLearners = "DictionaryLearning MiniBatchDictionaryLearning";
constexpr const char* kCoders = "DictionaryLearning MiniBatchDictionaryLearning SparseCoder";
constexpr const char* kSparsePcas = "SparsePCA MiniBatchSparsePCA";

/// `alpha` was not scaled by the size of the data, as `alpha_W` and `alpha_H` are.
void split_alpha(const Part& nmf) {
  const Part alpha = nmf.get("alpha");
  const Part target = nmf.get("regularization");
  const bool overruled = !nmf["alpha_W"].is(0) || !nmf["alpha_H"].is("same");
  if (overruled || !alpha.is_number() || alpha.is(0) || target.is_none()) return;
  nmf.set("alpha_W", target.is("components") ? 0.0 : alpha.number());
  nmf.set("alpha_H", target.is("transformation") ? 0.0 : alpha.number());
  nmf.keep_as("UnscaledNMF");
}

/// With a custom start, "auto" stands for that start's number of components.
void fix_component_count(const Part& nmf) {
  if (!nmf["n_components"].is_any({"auto", "warn"})) return;
  const bool usual = nmf.get("n_components_").is(nmf.get("n_features_in_"));
  nmf.set("n_components", usual ? Given(none) : Given(nmf["n_components_"]));
}

void nmf(Steps& steps) {
  const char* way_out = "Fit an NMF with solver='cd' in its place.";
  steps.compat(
      {kCompat, "UnscaledNMF", "sklearn.decomposition._nmf", "NMF",
       "penalties that do not grow with the size of the data, and rows of either precision"});
  steps.at({0, 19}, "ProjectedGradientNMF").abandons(way_out);
  steps.at({0, 19}, "NMF")
      .up([=](const Part& model) {
        if (!model["solver"].is("pg") && model.get("sparseness").is_none()) return;
        model.refuse("it transforms by projected gradient, which has been removed", way_out);
      })
      .adds("beta_loss", "frobenius")
      .removes("sparseness", none)
      .drops("nls_max_iter beta eta");
  steps.at({0, 23}, "NMF").up([](const Part& model) {
    if (model.has("components_") && is_library_class(model)) model.keep_as("UnscaledNMF");
  });
  steps.at({0, 24}, "NMF").adds("regularization", "both");
  steps.at({1, 0}, "NMF").adds("alpha_W", 0.0).adds("alpha_H", "same");
  steps.at({1, 1}, "NMF").retires("init", "warn", none);
  steps.at({1, 2}, "NMF").up(split_alpha);
  steps.at({1, 2}, "NMF MiniBatchNMF")
      .removes("alpha", "deprecated")
      .removes("regularization", "deprecated")
      .drops("_l1_reg_H _l1_reg_W _l2_reg_H _l2_reg_W");
  steps.at({1, 2}, "MiniBatchNMF").drops("shuffle solver");
  steps.at({1, 4}, "NMF MiniBatchNMF").down(fix_component_count);
  steps.at({1, 6}, "NMF MiniBatchNMF").retires("n_components", "warn", none);
}

void sparse_pca(Steps& steps) {
  const char* module = "sklearn.decomposition._sparse_pca";
  const char* keeps = "codes that are not centred, and are scaled over each batch";
  steps.compat({kCompat, "BatchScaledSparsePCA", module, "SparsePCA", keeps});
  steps.compat({kCompat, "BatchScaledMiniBatchSparsePCA", module, "MiniBatchSparsePCA", keeps});
  steps.at({0, 20}, kSparsePcas).adds("normalize_components", false);
  steps.at({0, 22}, kSparsePcas).up([](const Part& pca) {
    if (pca["normalize_components"].truth()) return;
    if (const auto features = extent(pca.get("components_"), 1)) {
      pca.set("mean_", pca.make().filled({*features}, 0));
    }
    pca.keep_as("BatchScaled" + pca.class_name());
  });
  steps.at({0, 23}, kSparsePcas).up([](const Part& pca) {
    if (const auto count = extent(pca.get("components_"), 0)) pca.set("n_components_", *count);
  });
  steps.at({0, 24}, kSparsePcas).removes("normalize_components", "deprecated");
}

void follow_solver_changes(const Part& coder) {
  if (coder["positive_code"].truth() && coder["transform_algorithm"].is("lars")) {
    coder.refuse("it finds positive codes by least-angle regression, which has been removed");
  }
  if (coder["positive_code"].truth() && coder.has("fit_algorithm"))
    coder.set("fit_algorithm", "cd");
  if (coder["transform_algorithm"].is("lasso_lars")) coder.set("transform_max_iter", 500);
}

/// Without `transform_alpha` the penalty was 1, and is now the one that it was fitted with.
void fix_penalty(const Part& learner) {
  if (learner["transform_alpha"].is_none() && !learner["alpha"].is(1) &&
      !learner["transform_algorithm"].is_any({"omp", "lars"})) {
    learner.set("transform_alpha", 1.0);
  }
}

void coders(Steps& steps) {
  for (const std::string_view base : words_of(kCoders)) {
    steps.compat({"firkin.compat.sparse_coding", fmt::format("Coarse{}", base),
                  "sklearn.decomposition._dict_learning", std::string(base),
                  "the tolerance at which lasso_cd stops"});
  }
  steps.at({0, 20}, kCoders).adds("positive_code", false);
  steps.at({0, 20}, kLearners).adds_for_fit("positive_dict", false);
  steps.at({0, 22}, kCoders).adds("transform_max_iter", 1000).up(follow_solver_changes);
  steps.at({1, 2}, kLearners).up(fix_penalty);
  steps.at({1, 3}, "DictionaryLearning").adds_for_fit("callback", none);
  steps.at({1, 8}, kCoders)
      .up([](const Part& coder) {
        if (coder["transform_algorithm"].is("lasso_cd"))
          coder.keep_as("Coarse" + coder.class_name());
      })
      .down([](const Part& coder) {
        if (coder["transform_algorithm"].is("lasso_cd") && coder.kept_as().empty()) {
          coder.refuse("that release stops lasso_cd at a coarser tolerance");
        }
        coder.stop_keeping();
      });

  steps.at({0, 24}, "SparseCoder").renames("components_", "dictionary").drops("n_components");
  steps.at({1, 8}, "SparseCoder")
      .up([](const Part& coder) {
        const Shape shape = coder["dictionary"].shape(2);
        coder.set("n_components_", shape[0]);
        coder.set("n_features_in_", shape[1]);
      })
      .drops_going_down("n_components_ n_features_in_");
}

/// What `partial_fit` goes on from.
void record_progress(const Part& learner) {
  const auto count = extent(learner.get("components_"), 0);
  if (!count) return;
  learner.rename("inner_stats_", "_inner_stats");
  learner.rename("random_state_", "_random_state");
  learner.rename("iter_offset_", "n_steps_");
  learner.set_default("_random_state", learner["random_state"]);
  learner.set_default("_n_components", *count);
  learner.set_default("_fit_algorithm", "lasso_" + learner["fit_algorithm"].text());
}

void split_statistics(const Part& learner) {
  const Part statistics = learner.get("_inner_stats");
  if (statistics.is_none()) return;
  learner.set("_A", statistics.item(0));
  learner.set("_B", statistics.item(1));
  learner.drop("_inner_stats");
}

/// `n_iter` counted batches, and `max_iter` counts passes but stops early.
void count_passes(const Part& learner) {
  if (learner.get("max_iter").is_none()) learner.set("max_iter", 1000);
  if (learner.get("n_iter").is_number()) {
    learner.note("n_iter was dropped: a new fit runs until it converges, or for max_iter passes");
  }
}

void mini_batches(Steps& steps) {
  const char* learner = "MiniBatchDictionaryLearning";
  steps.at({1, 1}, learner).adds_for_fit("callback", none).up(record_progress);
  steps.at({1, 2}, "MiniBatchSparsePCA").drops("max_iter tol U_init V_init");
  for (const auto& [release, name] :
       {std::pair{Release{1, 1}, learner}, {Release{1, 2}, "MiniBatchSparsePCA"}}) {
    steps.at(release, name)
        .adds_for_fit("max_no_improvement", 10)
        .up(if_fitted("alpha", "max_iter", none))
        .up(if_fitted("alpha", "tol", 1e-3));
    steps.at({1, 4}, name).up(count_passes).removes("n_iter", "deprecated");
  }
  steps.at({1, 3}, learner).up(split_statistics).retires("batch_size", "warn", 3);
}

}  // namespace

void factorization_steps(Steps& steps) {
  nmf(steps);
  sparse_pca(steps);
  coders(steps);
  mini_batches(steps);
  inputs_from(steps, fmt::format("NMF {} {}", kLearners, kSparsePcas), "components_", 1);
}

}  // namespace firkin::migration
