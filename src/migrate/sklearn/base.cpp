#include "migrate/sklearn/families.h"

// What any estimator may hold.

namespace firkin::migration {
namespace {

/// The parameters that take a bool, and in no class a number.
constexpr std::string_view kFlags =
    "accept_sparse add_indicator aggressive_elimination allow_single_cluster alpha_per_target "
    "alternate_sign assume_centered bin_seeding binary bootstrap bootstrap_features "
    "breadth_first break_ties check_inverse clip cluster_all compute_distances "
    "compute_full_tree compute_inverse_components compute_labels compute_score copy copy_X "
    "copy_X_train copy_x dense_output dual early_stopping ensemble error_on_new fit_intercept "
    "fit_inverse_transform fit_path fit_prior flatten_transform force_alpha fresh_restarts "
    "ignore_implicit_zeros include_bias increasing interaction_only keep_empty_features "
    "lowercase mini_batch nesterovs_momentum norm normalize_y normalized_stress novelty "
    "oob_score passthrough positive positive_code positive_dict precompute "
    "predecessor_correction prefit probability refit remove_zero_eig return_train_score "
    "sample_posterior scale shrinking shuffle skip_complete smooth_idf sort sparse "
    "sparse_output split_sign standardize store_covariance store_precision sublinear_tf "
    "unit_variance use_idf validate verbose_feature_names_out warm_start whiten with_centering "
    "with_mean with_scaling with_std store_cv_values";

/// Until 1.4 a fit took any integer for a bool.
void integers_to_flags(const Part& estimator) {
  static const auto flags = words_of(kFlags);
  const Part state = estimator.slot(ObjectNode::kState);
  const bool is_own =
      estimator.dotted_name().starts_with("sklearn.") || !estimator.kept_as().empty();
  if (!is_own || state.kind() != Kind::Dict) return;
  for (const std::string_view name : flags) {
    const Part held = estimator.get(name);
    if (held.is_integer() && held.kind() > Kind::True) estimator.set(name, held.truth());
  }
}

void refuse_polars(const Part& estimator) {
  if (estimator.get("_sklearn_output_config").get("transform").is("polars")) {
    estimator.refuse("it gives polars frames, which that release cannot");
  }
}

void drop_callbacks(const Part& estimator) {
  if (estimator.get("_skl_callbacks").truth()) {
    estimator.note("its callbacks were dropped, which matters only to a new fit");
  }
  if (estimator.has("_skl_callbacks")) {
    estimator.drop("_skl_callbacks _callback_fit_ctx _skl_callbacks_to_teardown");
  }
}

/// From 1.8 a request refers to its owner, which is only used in messages, and not to its name.
void name_owner(const Part& request) {
  const Part owner = request.get("owner");
  if (!owner.is_object()) return;
  const std::string name = owner.dotted_name();
  request.set("owner", name.substr(name.rfind('.') + 1));
}

void mark_requests(const Part& method) {
  std::vector<Given> asked;
  for (const auto& [name, answer] : method["_requests"].entries()) {
    if (!answer.is_none()) asked.emplace_back(name);
  }
  method.set_default("_auto_requests", method.make().set());
  method.set_default("_explicit_requests", method.make().set(asked));
}

void add_callback_requests(const Part& request) {
  const Maker make = request.make();
  request.set_default("_composite_requests", make.dict());
  for (const char* hook : {"on_fit_task_begin", "on_fit_task_end"}) {
    if (request.has(hook)) continue;
    request.set(hook, make.object("sklearn.utils._metadata_requests", "MethodMetadataRequest",
                                  {{"owner", request["owner"]},
                                   {"method", hook},
                                   {"_requests", make.dict()},
                                   {"_auto_requests", make.set()},
                                   {"_explicit_requests", make.set()}}));
  }
}

}  // namespace

void base_steps(Steps& steps) {
  steps.at({1, 4}, Steps::kEveryEstimator).up(integers_to_flags).down(refuse_polars);
  steps.at({1, 4}, "MetadataRequest")
      .up([](const Part& request) { request.set_default("owner", request["fit"]["owner"]); })
      .drops_going_down("owner");
  steps.at({1, 8}, "MetadataRequest MethodMetadataRequest").down(name_owner);
  steps.at({1, 9}, Steps::kEveryEstimator).down(drop_callbacks);
  steps.at({1, 10}, "MethodMetadataRequest")
      .up(mark_requests)
      .drops_going_down("_auto_requests _explicit_requests");
  steps.at({1, 10}, "MetadataRequest")
      .up(add_callback_requests)
      .drops_going_down("_composite_requests on_fit_task_begin on_fit_task_end");
}

}  // namespace firkin::migration
