#include "models/boosters/xgboost_settings.h"

#include <algorithm>

#include "models/boosters/common.h"

namespace firkin {
namespace {

// clang-format off
constexpr std::string_view kSections[] = {
    "aft_loss_param", "colmaker_train_param", "coordinate_param", "dart_train_param",
    "expectile_loss_param", "gblinear_train_param", "gbtree", "gbtree_model_param",
    "gbtree_train_param", "generic_param", "gradient_booster", "hist_train_param",
    "lambda_rank_param", "lambdarank_param", "learner", "learner_model_param",
    "learner_train_param", "linear_train_param", "metrics", "objective",
    "pseduo_huber_param",  // as XGBoost 1.6 spelled it
    "poisson_regression_param", "pseudo_huber_param", "quantile_loss_param", "reg_loss_param",
    "softmax_multiclass_param", "tree_train_param", "tweedie_regression_param", "updater"};

// Each holds one number or word, whose range XGBoost checks.
constexpr std::string_view kScalars[] = {
    "aft_loss_distribution", "aft_loss_distribution_scale", "alpha", "boost_from_average",
    "booster", "cache_opt", "colsample_bylevel", "colsample_bynode", "colsample_bytree",
    "debug_synchronize", "default_direction", "device", "disable_default_eval_metric", "eta",
    "extmem_single_page", "fail_on_invalid_gpu_id", "feature_selector", "fix_list_weight", "gamma",
    "grow_policy", "huber_slope", "lambda", "lambdarank_bias_norm", "lambdarank_normalization",
    "lambdarank_num_pair_per_sample", "lambdarank_pair_method", "lambdarank_score_normalization",
    "lambdarank_unbiased", "learning_rate", "max_bin", "max_cached_hist_node", "max_cat_threshold",
    "max_cat_to_onehot", "max_delta_step", "max_depth", "max_leaves", "max_row_perbatch",
    "min_child_weight", "min_split_loss", "multi_strategy", "n_jobs", "ndcg_exp_gain",
    "normalize_type", "nthread", "num_class", "num_feature", "num_pairsample", "num_parallel_tree",
    "num_target", "num_trees", "one_drop", "opt_dense_col", "process_type", "random_state",
    "rate_drop", "refresh_leaf", "reg_alpha", "reg_lambda", "sample_type", "sampling_method",
    "scale_pos_weight", "seed", "seed_per_iteration", "sketch_ratio", "skip_drop",
    "sparse_threshold", "subsample", "tolerance", "top_k", "tree_method", "tweedie_variance_power",
    "validate_parameters"};

// The built-in parts that a setting can choose. Any other name would be a plugin's.
constexpr std::string_view kComponents[] = {
    "dart", "gblinear", "gbtree",
    // Objectives
    "binary:hinge", "binary:logistic", "binary:logitraw", "count:poisson", "multi:softmax",
    "multi:softprob", "rank:map", "rank:ndcg", "rank:pairwise", "reg:absoluteerror",
    "reg:expectileerror", "reg:gamma", "reg:linear", "reg:logistic", "reg:pseudohubererror",
    "reg:quantileerror", "reg:squarederror", "reg:squaredlogerror", "reg:tweedie", "survival:aft",
    "survival:cox",
    // Metrics
    "aft-nloglik", "ams", "auc", "aucpr", "cox-nloglik", "error", "expectile", "gamma-deviance",
    "gamma-nloglik", "interval-regression-accuracy", "logloss", "mae", "map", "mape", "merror",
    "mlogloss", "mphe", "ndcg", "poisson-nloglik", "pre", "quantile", "rmse", "rmsle",
    "tweedie-nloglik",
    // Updaters
    "coord_descent", "gpu_coord_descent", "grow_colmaker", "grow_gpu_approx", "grow_gpu_hist",
    "grow_histmaker", "grow_quantile_histmaker", "grow_quantile_histmaker_sycl", "prune",
    "refresh", "shotgun", "sync"};
// clang-format on

constexpr std::string_view kFloatLists[] = {"base_score", "expectile_alpha", "quantile_alpha"};

constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.:";
// A device's name goes through std::regex, which recurses once a character.
constexpr std::size_t kLongestWord = 256;

[[noreturn]] void unusual(std::string_view name, std::string_view text) {
  unchecked("the setting {} is {}, which firkin does not know", excerpt(name), excerpt(text));
}

/// Calls `visit` with each piece of `text` that lies between `separators`.
template <class Visit>
void for_each_piece(std::string_view text, std::string_view separators, const Visit& visit) {
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) visit(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

/// XGBoost reads lists with a JSON parser that recurses without limit.
void check_nesting(std::string_view name, std::string_view text) {
  int nesting = 0;
  for (const char letter : text) {
    if (letter == '[' || letter == '(') ++nesting;
    if (letter == ']' || letter == ')') nesting = std::max(nesting - 1, 0);
    // A quoted bracket would hide an open one from this count.
    if (nesting > 2 || letter == '{' || (letter == '"' && text.size() > kLongestWord)) {
      unusual(name, text);
    }
  }
}

void check_components(std::string_view name, std::string_view text) {
  if (text.size() > kLongestWord) unusual(name, text);
  for_each_piece(text, ",", [&](std::string_view component) {
    // A metric may end in a cut-off and a minus sign, as in "ndcg@5-".
    const std::size_t at = std::min(component.find('@'), component.size());
    std::string_view base = component.substr(0, at);
    if (base.ends_with('-')) base.remove_suffix(1);
    if (!is_among(base, kComponents) || !consists_of(component.substr(at), "@0123456789.e+-")) {
      unusual(name, text);
    }
  });
}

void check_interactions(std::string_view name, std::string_view text, std::int32_t features) {
  check_nesting(name, text);
  for_each_piece(text, "[], \t\r\n", [&](std::string_view piece) {
    const auto feature = parse_number<double>(piece);
    if (!feature) unusual(name, text);
    // Training on a GPU indexes with these, though training on a CPU does not.
    if (!(*feature >= 0 && *feature < features)) {
      unchecked("{} names feature {}, but the model has {} features", name, *feature, features);
    }
  });
}

void check_text(const UbjsonValue& setting, std::int32_t features) {
  const std::string_view name = setting.key();
  const std::string_view text = setting.string();
  if (is_among(name, kScalars)) {
    if (text.size() > kLongestWord || !consists_of(text, kWordLetters)) unusual(name, text);
  } else if (name == "name" || name == "objective" || name == "updater" || name == "updater_seq") {
    check_components(name, text);
  } else if (is_among(name, kFloatLists)) {
    read_xgboost_floats(setting);
  } else if (name == "interaction_constraints") {
    check_interactions(name, text, features);
  } else if (name == "monotone_constraints") {
    if (!consists_of(text, "(),-0123456789")) unusual(name, text);
  } else if (name == "rng_state") {
    if (!consists_of(text, " 0123456789abcdef")) unusual(name, text);
  } else {
    unusual(name, text);
  }
}

}  // namespace

std::vector<float> read_xgboost_floats(const UbjsonValue& setting) {
  const std::string_view text = setting.string();
  const bool is_list = (text.starts_with('[') && text.ends_with(']')) ||
                       (text.starts_with('(') && text.ends_with(')'));
  std::vector<float> values;
  const auto read = [&](std::string_view piece) {
    const auto value = parse_number<float>(piece);
    if (!value || piece.size() > kLongestWord || !consists_of(piece, kWordLetters)) {
      invalid("{} is {}, which is not a list of numbers", excerpt(setting.key()), excerpt(text));
    }
    values.push_back(*value);
  };
  if (is_list) {
    for_each_piece(text.substr(1, text.size() - 2), ",", read);
  } else {
    read(text);
  }
  return values;
}

void check_xgboost_settings(const UbjsonValue& settings, std::int32_t features) {
  using Kind = UbjsonValue::Kind;
  const std::string_view name = settings.key();
  if (settings.kind() == Kind::kString) return check_text(settings, features);
  if (settings.kind() == Kind::kBoolean && name == "specified_updater") return;
  // The position biases of a ranker. Training starts them afresh.
  if (settings.kind() == Kind::kNumbers && (name == "ti+" || name == "tj-")) return;
  const bool holds_others = settings.kind() == Kind::kObject || settings.kind() == Kind::kArray;
  if (!holds_others || !is_among(name, kSections)) {
    unchecked("there is a setting {}, which firkin does not know", excerpt(name));
  }
  for (const UbjsonValue& setting : settings) check_xgboost_settings(setting, features);
}

bool is_fragile_xgboost_parameter(std::string_view name) {
  return is_among(name, kFloatLists) || name == "interaction_constraints" || name == "device";
}

void check_xgboost_parameter(std::string_view name, std::string_view text) {
  check_nesting(name, text);
  if (name == "device" && text.size() > kLongestWord) unusual(name, text);
}

}  // namespace firkin
