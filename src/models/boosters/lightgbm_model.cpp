#include "models/boosters/lightgbm_model.h"

#include <algorithm>
#include <limits>

#include "models/boosters/common.h"
#include "models/boosters/lightgbm_parameters.h"

namespace firkin {
namespace {

constexpr std::int64_t kLargestIndex = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kNowhere = std::string_view::npos;

// clang-format off
constexpr std::string_view kSingleOutputObjectives[] = {
    "binary", "cross_entropy", "cross_entropy_lambda", "fair", "gamma", "huber", "lambdarank",
    "mape", "poisson", "quantile", "rank_xendcg", "regression", "regression_l1", "tweedie",
    "xentlambda", "xentropy"};
// clang-format on

void check_objective(const LightgbmField& objective, std::int32_t outputs) {
  const std::vector<std::string_view> words = objective.words();
  if (words.empty()) invalid("the objective has no name");
  const std::string_view name = words.front();
  const bool has_classes = name == "multiclass" || name == "multiclassova";
  if (!has_classes && !is_among(name, kSingleOutputObjectives)) {
    unchecked("the objective is {}, which firkin does not know", excerpt(name));
  }
  std::int64_t classes = has_classes ? 0 : 1;
  for (const std::string_view option : std::span(words).subspan(1)) {
    const std::string_view value = option.substr(option.find(':') + 1);
    if (has_classes && option.starts_with("num_class:")) {
      classes = LightgbmField{"the objective's num_class", value}.integer(1, kLargestIndex);
    } else if (option.starts_with("sigmoid:")) {
      LightgbmField{"sigmoid", value}.check_reals(1);
    } else if (option != "sqrt") {
      unchecked("the objective has the option {}, which firkin does not know", excerpt(option));
    }
  }
  if (classes != outputs) {
    invalid("the objective has {} outputs, but the model has {}", classes, outputs);
  }
}

/// A feature is "none", a range such as "[0:1.5]", or categories such as "-1:2:0".
void check_feature_info(std::string_view info) {
  if (info == "none") return;
  const std::size_t colon = info.find(':');
  if (info.starts_with('[') && info.ends_with(']') && colon != kNowhere) {
    LightgbmField{"feature_infos", info.substr(1, colon - 1)}.check_reals(1);
    LightgbmField{"feature_infos", info.substr(colon + 1, info.size() - colon - 2)}.check_reals(1);
    return;
  }
  for (std::size_t start = 0; start <= info.size();) {
    const std::size_t end = std::min(info.find(':', start), info.size());
    LightgbmField{"feature_infos", info.substr(start, end - start)}.integer(-1, kLargestIndex);
    start = end + 1;
  }
}

/// LightGBM ignores these lines, but searches them for the start of the parameters.
void skip_importances(LightgbmLines& lines) {
  lines.expect("");
  if (!lines.skip("feature importances:")) lines.expect("feature_importances:");
  while (!lines.rest().empty() && !lines.skip("")) {
    const std::string_view line = lines.next();
    if (line.find('=') == kNowhere) invalid("{} is not a feature's importance", excerpt(line));
  }
}

}  // namespace

LightgbmModel::LightgbmModel(std::string_view text) {
  if (text.find('\0') != kNowhere || text.find('\r') != kNowhere) {
    invalid("the model's text holds a null or a carriage return, where LightGBM would end a line");
  }
  LightgbmLines lines(text);
  if (!lines.skip("tree")) invalid("the text is not a LightGBM model");
  read_header(lines);
  read_features(lines);
  read_trees(lines);
  skip_importances(lines);
  if (lines.skip("parameters:")) read_parameters(lines);
  read_footer(lines);
  check_refit(parameters_);
}

void LightgbmModel::check_refit(std::span<const LightgbmField> parameters) const {
  const auto asks_for_linear_leaves = [](const LightgbmField& parameter) {
    return parameter.key == "linear_tree" && parameter.value != "0";
  };
  if (std::ranges::none_of(parameters_, asks_for_linear_leaves)) return;
  const std::size_t room = lightgbm_leaf_limit(parameters);
  for (const LightgbmTree& tree : trees_) {
    const std::size_t terms = tree.is_linear ? std::ranges::max(tree.num_features) : 0;
    if (std::max(tree.leaves, terms) > room) {
      unchecked("a linear tree is larger than its parameters allow, which is {} leaves", room);
    }
  }
}

void LightgbmModel::read_header(LightgbmLines& lines) {
  const std::string_view version = lines.field("version").value;
  if (version != "v2" && version != "v3" && version != "v4") {
    unchecked("the model has format {}, which firkin does not know", excerpt(version));
  }
  outputs_ = static_cast<std::int32_t>(lines.field("num_class").integer(1, kLargestIndex));
  const std::int64_t round_size = lines.field("num_tree_per_iteration").integer(1, kLargestIndex);
  if (round_size != outputs_) {
    invalid("a round has {} trees, but the model has {} outputs", round_size, outputs_);
  }
  lines.field("label_index").integer(-1, kLargestIndex);
  features_ =
      static_cast<std::int32_t>(lines.field("max_feature_idx").integer(0, kLargestIndex - 2) + 1);
  // LightGBM counts the contributions to one row with an int.
  if (outputs_ > kMaxBoosterOutputs || (features_ + std::int64_t{1}) * outputs_ > kLargestIndex) {
    unchecked("the model has {} features and {} outputs", features_, outputs_);
  }
  if (const auto objective = lines.optional_field("objective")) {
    check_objective(*objective, outputs_);
    objective_ = objective->value;
  }
  averages_rounds_ = lines.skip("average_output");
}

void LightgbmModel::read_features(LightgbmLines& lines) {
  const auto one_a_feature = [&](const LightgbmField& field) {
    std::vector<std::string_view> words = field.words();
    if (words.size() != static_cast<std::size_t>(features_)) {
      invalid("{} has {} values, not {}", field.key, words.size(), features_);
    }
    return words;
  };
  feature_names_ = one_a_feature(lines.field("feature_names"));
  if (const auto signs = lines.optional_field("monotone_constraints")) signs->integers(features_);
  for (const auto info : one_a_feature(lines.field("feature_infos"))) check_feature_info(info);
}

void LightgbmModel::read_trees(LightgbmLines& lines) {
  const LightgbmField listed = lines.field("tree_sizes");
  const auto sizes = listed.integers<std::uint32_t>(listed.words().size());
  if (sizes.size() % outputs_ != 0) {
    invalid("{} trees do not make whole rounds of {}", sizes.size(), outputs_);
  }
  lines.expect("");
  for (const std::size_t size : sizes) {
    const std::size_t index = trees_.size();
    if (lines.skip("end of trees")) invalid("there are {} trees, not {}", index, sizes.size());
    trees_.push_back(in_booster_tree(index, [&] {
      const std::size_t before = lines.rest().size();
      lines.field("Tree").integer(0, kLargestIndex);
      LightgbmTree tree(lines, features_);
      lines.expect("");
      lines.expect("");
      // LightGBM finds each tree by these sizes, not by reading on from the last.
      const std::size_t found = before - lines.rest().size();
      if (found != size) invalid("the text takes {} bytes, but tree_sizes says {}", found, size);
      return tree;
    }));
  }
  if (!lines.skip("end of trees")) invalid("the trees do not end after {}", sizes.size());
}

void LightgbmModel::read_parameters(LightgbmLines& lines) {
  while (!lines.skip("end of parameters")) {
    const std::string_view line = lines.next();
    if (line.empty()) continue;
    const std::size_t colon = line.find(": ");
    if (!line.starts_with('[') || !line.ends_with(']') || colon == kNowhere) {
      invalid("{} is not a parameter", excerpt(line));
    }
    const std::string_view name = line.substr(1, colon - 1);
    const std::string_view value = line.substr(colon + 2, line.size() - colon - 3);
    check_lightgbm_parameter(name, value);
    // Copying a booster turns these lines into JSON, with no escaping.
    if (value.find('"') != kNowhere) unchecked("the parameter {} holds a quotation mark", name);
    parameters_.push_back({name, value});
  }
  lines.skip("");
}

void LightgbmModel::read_footer(LightgbmLines& lines) {
  constexpr std::string_view kCategories = "pandas_categorical:";
  if (lines.skip("parser:")) unchecked("the model names a plugin that parses its input files");
  if (lines.rest().starts_with(kCategories)) {
    pandas_categorical_ = lines.next().substr(kCategories.size());
  }
  if (!lines.rest().empty()) {
    unchecked("the model's text ends with {}, which firkin does not know", excerpt(lines.rest()));
  }
}

}  // namespace firkin
