#include <nlohmann/json.hpp>

#include "models/boosters/common.h"
#include "models/boosters/old_xgboost.h"

namespace firkin {
namespace {

/// Reals are read straight to single precision, as XGBoost reads them, and so are rounded once.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

/// XGBoost keeps its settings as strings.
template <class T>
T setting(const Json& settings, const char* name) {
  const auto& text = settings.at(name).get_ref<const std::string&>();
  const auto number = parse_number<T>(text);
  if (!number) invalid("its {} is {}", name, excerpt(text));
  return *number;
}

std::int32_t integer(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_number_integer() || value > INT32_MAX || value < INT32_MIN) {
    invalid("a {} stands where an integer of 32 bits should", value.type_name());
  }
  return value.get<std::int32_t>();
}

template <class T>
std::vector<T> integers(const Json& values) {
  std::vector<T> numbers;
  for (const Json& value : values) numbers.push_back(static_cast<T>(integer(value)));
  return numbers;
}

OldXgboostTree read_tree(const Json& source) {
  const auto categories = source.find("categories_nodes");
  if (categories != source.end() && !categories->empty()) {
    unchecked("its splits on categories are from a trial version, which routed rows differently");
  }
  OldXgboostTree tree;
  tree.parents = integers<std::int32_t>(source.at("parents"));
  tree.left_children = integers<std::int32_t>(source.at("left_children"));
  tree.right_children = integers<std::int32_t>(source.at("right_children"));
  tree.split_indices = integers<std::int32_t>(source.at("split_indices"));
  tree.default_left = integers<std::uint8_t>(source.at("default_left"));
  source.at("split_conditions").get_to(tree.split_conditions);
  source.at("loss_changes").get_to(tree.loss_changes);
  source.at("sum_hessian").get_to(tree.sum_hessian);
  source.at("base_weights").get_to(tree.base_weights);
  tree.deleted = static_cast<std::int32_t>(std::ranges::count(tree.split_indices, INT32_MAX));
  return tree;
}

void read_booster(const Json& booster, OldXgboost& model) {
  booster.at("name").get_to(model.booster);
  if (model.booster == "gblinear") {
    const Json& linear = booster.at("model");
    linear.at("weights").get_to(model.weights);
    if (linear.contains("boosted_rounds")) model.linear_rounds = integer(linear["boosted_rounds"]);
    return;
  }
  const bool is_dart = model.booster == "dart";
  if (is_dart) booster.at("weight_drop").get_to(model.weights);
  const Json& forest = (is_dart ? booster.at("gbtree") : booster).at("model");
  for (const Json& tree : forest.at("trees")) {
    if (static_cast<std::size_t>(integer(tree.at("id"))) != model.trees.size()) {
      invalid("its trees are out of order");
    }
    model.trees.push_back(read_tree(tree));
  }
  model.tree_outputs = integers<std::int32_t>(forest.at("tree_info"));
}

void read_config(const Json& config, OldXgboost& model) {
  for (std::size_t i = 0; i < 3; ++i) model.version[i] = integer(config.at("version").at(i));
  if (model.version[0] != 1) unchecked("it says that it is from XGBoost {}", model.version[0]);
  const Json& learner = config.at("learner");
  // An objective has its name, and at most one section of settings.
  for (const Json& section : learner.at("objective")) {
    if (section.is_object()) section.get_to(model.objective_settings);
  }
  if (model.booster == "gblinear") return;
  const Json& booster = learner.at("gradient_booster");
  const Json& forest = model.booster == "dart" ? booster.at("gbtree") : booster;
  model.parallel_trees =
      setting<std::int32_t>(forest.at("gbtree_train_param"), "num_parallel_tree");
}

void read_model(const Json& learner, OldXgboost& model) {
  const Json& sizes = learner.at("learner_model_param");
  model.base_score = setting<float>(sizes, "base_score");
  model.features = setting<std::int32_t>(sizes, "num_feature");
  model.classes = setting<std::int32_t>(sizes, "num_class");
  learner.at("objective").at("name").get_to(model.objective);
  learner.at("attributes").get_to(model.attributes);
  if (learner.contains("feature_names")) learner["feature_names"].get_to(model.feature_names);
  if (learner.contains("feature_types")) learner["feature_types"].get_to(model.feature_types);
  read_booster(learner.at("gradient_booster"), model);
}

template <class Read>
void read_json(std::string_view text, const Read& read) {
  const Json document = Json::parse(text, nullptr, false);
  if (document.is_discarded()) unchecked("its JSON is damaged, or holds an infinity or NaN");
  try {
    read(document);
  } catch (const Json::exception& error) {
    unchecked("its JSON is not laid out as firkin expects ({})", error.what());
  }
}

}  // namespace

OldXgboost read_xgboost_json(std::string_view snapshot) {
  OldXgboost model;
  read_json(snapshot, [&](const Json& document) {
    read_model(document.at("Model").at("learner"), model);
    read_config(document.at("Config"), model);
  });
  return model;
}

void read_xgboost_json_config(std::string_view config, OldXgboost& model) {
  read_json(config, [&](const Json& document) { read_config(document, model); });
}

}  // namespace firkin
