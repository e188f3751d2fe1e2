#include "models/boosters/xgboost_model.h"

#include <algorithm>
#include <limits>

#include "models/boosters/common.h"
#include "models/boosters/xgboost_settings.h"

namespace firkin {
namespace {

using Version = std::array<std::int64_t, 3>;

constexpr Version kFirstUnreviewed{3, 5, 0};
constexpr std::int64_t kLargestIndex = std::numeric_limits<std::int32_t>::max();

std::span<const std::byte> require_ubjson(std::span<const std::byte> snapshot) {
  const std::string_view text = as_text(snapshot);
  if (text.starts_with("{\"") || text.starts_with("CONFIG-offset:")) {
    unchecked("the booster is in the format of XGBoost before 1.6, which firkin cannot check");
  }
  return snapshot;
}

Version read_version(const UbjsonValue& part) {
  const UbjsonValue& numbers = part.only({"learner", "version"}).at("version").items();
  if (numbers.size() != 3) invalid("the version has {} parts, not 3", numbers.size());
  Version version{};
  std::size_t index = 0;
  for (const UbjsonValue& number : numbers) {
    // One byte each, so that whoever loads the snapshot can read them off its end.
    if (number.bytes().size() != 2 || number.integer() < 0) invalid("the version is out of range");
    version[index++] = number.integer();
  }
  return version;
}

void check_labels(const UbjsonValue& learner) {
  for (const UbjsonValue& attribute : learner.at("attributes").members()) attribute.string();
  for (const char* key : {"feature_names", "feature_types"}) {
    if (const UbjsonValue* labels = learner.find(key)) {
      for (const UbjsonValue& label : labels->items()) label.string();
    }
  }
}

/// XGBoost applies the configuration on top of the model, so the two must describe the same thing.
void check_config(const UbjsonValue& config, const UbjsonValue& model, std::int32_t features) {
  // Only the release that wrote a configuration reads it, and firkin does not support XGBoost 1.
  if (read_version(config) < Version{2, 0, 0}) return;
  const UbjsonValue& learner = config.at("learner");
  check_xgboost_settings(learner, features);
  const UbjsonValue& objective = model.at("objective");
  std::string_view chosen = learner.at("learner_train_param").at("objective").string();
  if (chosen == "reg:linear") chosen = "reg:squarederror";  // its old name
  if (as_text(learner.at("objective").bytes()) != as_text(objective.bytes()) ||
      chosen != objective.at("name").string()) {
    invalid("the configuration and the model have different objectives");
  }
  if (learner.at("gradient_booster").at("name").string() !=
      model.at("gradient_booster").at("name").string()) {
    invalid("the configuration and the model have different kinds of booster");
  }
}

}  // namespace

XgboostModel::XgboostModel(std::span<const std::byte> snapshot)
    : document_(require_ubjson(snapshot)) {
  const UbjsonValue& model = document().only({"Config", "Model"}).at("Model");
  version_ = read_version(model);
  try {
    read_learner(model.at("learner"));
  } catch (const InvalidModel& error) {
    // What is impossible today may be a later release's layout, which trust must still load.
    if (version_ < kFirstUnreviewed) throw;
    unchecked("it is from XGBoost {}.{}, and {}", version_[0], version_[1], error.what());
  }
}

void XgboostModel::read_learner(const UbjsonValue& learner) {
  learner.only({"attributes", "feature_names", "feature_types", "gradient_booster",
                "learner_model_param", "objective"});
  check_labels(learner);
  read_shape(learner.at("learner_model_param"));
  read_booster(learner.at("gradient_booster"));
  read_objective(learner.at("objective"));
  check_config(document().at("Config"), learner, features());
}

void XgboostModel::read_shape(const UbjsonValue& sizes) {
  sizes.only({"base_score", "boost_from_average", "num_class", "num_feature", "num_target"});
  shape_.has_leaf_tables = version_ >= Version{3, 2, 0};
  shape_.features = sizes.at("num_feature").count();
  if (features() == 0 || features() == kLargestIndex) {
    invalid("the model has {} features", features());
  }
  classes_ = sizes.at("num_class").count();
  const std::int32_t targets = sizes.at("num_target").count();
  if (targets == 0 || (classes_ > 1 && targets > 1)) {
    invalid("the model has {} classes and {} targets", classes_, targets);
  }
  shape_.outputs = std::max(classes_, targets);
  if (outputs() > kMaxBoosterOutputs) unchecked("the model has {} outputs", outputs());

  base_score_ = read_xgboost_floats(sizes.at("base_score"));
  if (base_score_.size() != 1 && base_score_.size() != static_cast<std::size_t>(outputs())) {
    invalid("base_score has {} values, but the model has {} outputs", base_score_.size(),
            outputs());
  }
}

void XgboostModel::read_booster(const UbjsonValue& booster) {
  const std::string_view name = booster.at("name").string();
  if (name == "gblinear") {
    read_linear(booster.only({"model", "name"}).at("model"));
  } else if (name == "gbtree") {
    const UbjsonValue& model = booster.only({"model", "name", "weight_drop"}).at("model");
    read_forest(model);
    // XGBoost 3.3 keeps these beside the model, and 3.4 inside it.
    for (const UbjsonValue* weights : {booster.find("weight_drop"), model.find("weight_drop")}) {
      if (weights != nullptr) read_tree_weights(*weights);
    }
  } else if (name == "dart") {
    const UbjsonValue& inner = booster.only({"gbtree", "name", "weight_drop"}).at("gbtree");
    const UbjsonValue& model = inner.only({"model", "name"}).at("model");
    if (inner.at("name").string() != "gbtree" || model.find("weight_drop") != nullptr) {
      invalid("a dart booster must hold a plain gbtree");
    }
    read_forest(model);
    read_tree_weights(booster.at("weight_drop"));
  } else {
    unchecked("the booster is a {}, which firkin does not know", excerpt(name));
  }
}

void XgboostModel::read_linear(const UbjsonValue& model) {
  model.only({"boosted_rounds", "weights"});
  const std::int64_t rounds = model.at("boosted_rounds").integer();
  if (rounds < 0 || rounds >= kLargestIndex) invalid("the model has {} rounds", rounds);
  linear_weights_ = model.at("weights").numbers<float>();
  const std::int64_t needed = (features() + std::int64_t{1}) * outputs();
  // XGBoost indexes the weights in 32 bits, and dumps them even before it has made them.
  if (needed > kLargestIndex) unchecked("the model needs {} weights", needed);
  if (linear_weights_.empty() && rounds == 0) unchecked("the linear booster has no weights yet");
  if (static_cast<std::int64_t>(linear_weights_.size()) != needed) {
    invalid("the model has {} weights, but needs {}", linear_weights_.size(), needed);
  }
}

void XgboostModel::read_forest(const UbjsonValue& model) {
  model.only(
      {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees", "weight_drop"});
  const UbjsonValue& trees = model.at("trees").items();
  const UbjsonValue& groups = model.at("tree_info").items();
  const std::size_t declared = model.at("gbtree_model_param").at("num_trees").count();
  if (trees.size() != declared || groups.size() != declared) {
    invalid("num_trees is {}, but there are {} trees and {} entries in tree_info", declared,
            trees.size(), groups.size());
  }

  std::size_t category_bytes = 0;
  for (const UbjsonValue& tree : trees) {
    const std::size_t index = trees_.size();
    trees_.push_back(in_booster_tree(index, [&] {
      const std::int64_t id = tree.at("id").integer();
      if (static_cast<std::size_t>(id) != index) invalid("the id is {}", id);
      return XgboostTree(tree, shape_);
    }));
    category_bytes += trees_.back().category_bytes;
  }
  // Four bytes that name a large category make XGBoost allocate 2 MiB.
  if (category_bytes > (std::size_t{256} << 20) + 64 * document().bytes().size()) {
    unchecked("the categorical splits would take {} MiB to load", category_bytes >> 20);
  }

  for (const UbjsonValue& group : groups) {
    const std::int64_t output = group.integer();
    const std::size_t index = tree_outputs_.size();
    if (output < 0 || output > outputs() - trees_[index].leaf_size) {
      invalid("tree {} adds to output {}, but the model has {} outputs", index, output, outputs());
    }
    tree_outputs_.push_back(static_cast<std::int32_t>(output));
  }
  read_rounds(model);
  if (const UbjsonValue* encoder = model.find("cats")) {
    categories_ = read_xgboost_encoder(*encoder, features());
  }
}

void XgboostModel::read_rounds(const UbjsonValue& model) {
  const UbjsonValue& sizes =
      model.at("gbtree_model_param").only({"num_parallel_tree", "num_trees", "size_leaf_vector"});
  const std::int64_t round_size = std::int64_t{sizes.at("num_parallel_tree").count()} * outputs();
  if (round_size == 0 || round_size > kLargestIndex) invalid("a round has {} trees", round_size);

  const auto trees = static_cast<std::int64_t>(trees_.size());
  const UbjsonValue* starts = model.find("iteration_indptr");
  if (starts == nullptr) {
    // XGBoost derives the rounds from the trees, and reads out of bounds if there are none.
    if (trees == 0 || trees % round_size != 0) {
      invalid("{} trees do not make whole rounds of {}", trees, round_size);
    }
    return;
  }
  for (const UbjsonValue& item : starts->items()) {
    const std::int64_t start = item.integer();
    if (start > trees || (round_starts_.empty() ? start != 0 : start <= round_starts_.back())) {
      invalid("round {} starts at tree {} of {}", round_starts_.size(), start, trees);
    }
    round_starts_.push_back(static_cast<std::int32_t>(start));
  }
  if (round_starts_.empty() || round_starts_.back() != trees) {
    invalid("the rounds do not cover all {} trees", trees);
  }
}

void XgboostModel::read_tree_weights(const UbjsonValue& weights) {
  for (const UbjsonValue& weight : weights.items()) tree_weights_.push_back(weight.real());
  if (tree_weights_.size() != trees_.size()) {
    invalid("there are {} trees, but {} dropout weights", trees_.size(), tree_weights_.size());
  }
}

void XgboostModel::read_objective(const UbjsonValue& objective) {
  check_xgboost_settings(objective.members(), features());
  objective_ = objective.at("name").string();
  if (objective_.starts_with("multi:")) {
    const std::int32_t classes = objective.at("softmax_multiclass_param").at("num_class").count();
    if (classes == 0 || classes != classes_) {
      invalid("the objective has {} classes, but the model has {}", classes, classes_);
    }
  }
  const bool is_quantile = objective_ == "reg:quantileerror";
  if (!is_quantile && objective_ != "reg:expectileerror") return;
  const std::size_t levels =
      read_xgboost_floats(is_quantile ? objective.at("quantile_loss_param").at("quantile_alpha")
                                      : objective.at("expectile_loss_param").at("expectile_alpha"))
          .size();
  // Further training takes the number of outputs from here, and keeps what was learned before.
  const bool is_trained = !trees_.empty() || !linear_weights_.empty();
  if (is_trained && levels != static_cast<std::size_t>(outputs())) {
    unchecked("the objective has {} levels, but the model has {} outputs", levels, outputs());
  }
}

}  // namespace firkin
