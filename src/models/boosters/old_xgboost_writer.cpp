#include <bit>

#include "models/boosters/common.h"
#include "models/boosters/old_xgboost.h"

namespace firkin {
namespace {

// Each of these returns one value of UBJSON, in the form that UbjsonDocument reads.

template <class T>
void put(std::string& out, T number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(number);
  out.append(bytes.rbegin(), bytes.rend());
}

std::string counted(std::string prefix, std::size_t count) {
  put(prefix += 'L', count);
  return prefix;
}

std::string text(std::string_view value) { return counted("S", value.size()).append(value); }
std::string setting(auto number) { return text(fmt::format("{}", number)); }

std::string integer(std::int32_t value) {
  std::string out = value >= 0 && value <= INT8_MAX ? "i" : "l";
  out == "i" ? put(out, static_cast<std::int8_t>(value)) : put(out, value);
  return out;
}

std::string real(float value) {
  std::string out = "d";
  put(out, value);
  return out;
}

template <class T>
std::string numbers(char marker, const std::vector<T>& values) {
  std::string out = counted({'[', '$', marker, '#'}, values.size());
  for (const T value : values) put(out, value);
  return out;
}

std::string array(const auto& items, const auto& write) {
  std::string out = counted("[#", items.size());
  for (const auto& item : items) out += write(item);
  return out;
}

using Members = std::map<std::string, std::string>;

std::string object(const Members& members) {
  std::string out = "{";
  for (const auto& [key, value] : members) out.append(counted("", key.size()) + key).append(value);
  return out += '}';
}

std::string object_of_texts(Members members) {
  for (auto& [key, value] : members) value = text(value);
  return object(members);
}

std::string write_tree(const OldXgboostTree& tree, std::int32_t id, std::int32_t features) {
  const std::size_t nodes = tree.parents.size();
  return object({{"base_weights", numbers('d', tree.base_weights)},
                 {"categories", numbers<std::int32_t>('l', {})},
                 {"categories_nodes", numbers<std::int32_t>('l', {})},
                 {"categories_segments", numbers<std::int64_t>('L', {})},
                 {"categories_sizes", numbers<std::int64_t>('L', {})},
                 {"default_left", numbers('U', tree.default_left)},
                 {"id", integer(id)},
                 {"left_children", numbers('l', tree.left_children)},
                 {"loss_changes", numbers('d', tree.loss_changes)},
                 {"parents", numbers('l', tree.parents)},
                 {"right_children", numbers('l', tree.right_children)},
                 {"split_conditions", numbers('d', tree.split_conditions)},
                 {"split_indices", numbers('l', tree.split_indices)},
                 {"split_type", numbers('U', std::vector<std::uint8_t>(nodes))},
                 {"sum_hessian", numbers('d', tree.sum_hessian)},
                 {"tree_param", object({{"num_deleted", setting(tree.deleted)},
                                        {"num_feature", setting(features)},
                                        {"num_nodes", setting(nodes)},
                                        {"size_leaf_vector", setting(0)}})}});
}

std::string write_forest(const OldXgboost& model) {
  const auto count = static_cast<std::int64_t>(model.trees.size());
  const std::int64_t round_size = std::int64_t{model.parallel_trees} * std::max(model.classes, 1);
  if (round_size <= 0 || count % round_size != 0) {
    unchecked("its {} trees do not make whole rounds of {}", count, round_size);
  }
  std::vector<std::int32_t> starts;
  for (std::int64_t start = 0; start <= count; start += round_size) {
    starts.push_back(static_cast<std::int32_t>(start));
  }
  std::int32_t id = 0;
  const auto tree = [&](const auto& each) { return write_tree(each, id++, model.features); };
  const std::string sizes = object({{"num_parallel_tree", setting(model.parallel_trees)},
                                    {"num_trees", setting(count)},
                                    {"size_leaf_vector", setting(0)}});
  return object({{"model", object({{"gbtree_model_param", sizes},
                                   {"iteration_indptr", array(starts, integer)},
                                   {"tree_info", array(model.tree_outputs, integer)},
                                   {"trees", array(model.trees, tree)}})},
                 {"name", text("gbtree")}});
}

std::string write_booster(const OldXgboost& model) {
  if (model.booster == "gbtree") return write_forest(model);
  if (model.booster == "dart") {
    return object({{"gbtree", write_forest(model)},
                   {"name", text("dart")},
                   {"weight_drop", array(model.weights, real)}});
  }
  return object({{"model", object({{"boosted_rounds", integer(model.linear_rounds)},
                                   {"weights", numbers('d', model.weights)}})},
                 {"name", text(model.booster)}});
}

std::string write_objective(const OldXgboost& model) {
  // XGBoost insists on an objective's section, but has defaults for what that leaves out.
  static const std::map<std::string_view, std::string> sections{
      {"binary:hinge", ""},
      {"binary:logistic", "reg_loss_param"},
      {"binary:logitraw", "reg_loss_param"},
      {"count:poisson", "poisson_regression_param"},
      {"multi:softmax", "softmax_multiclass_param"},
      {"multi:softprob", "softmax_multiclass_param"},
      {"rank:map", "lambda_rank_param"},
      {"rank:ndcg", "lambda_rank_param"},
      {"rank:pairwise", "lambda_rank_param"},
      {"reg:gamma", "reg_loss_param"},
      {"reg:logistic", "reg_loss_param"},
      {"reg:pseudohubererror", "pseudo_huber_param"},
      {"reg:squarederror", "reg_loss_param"},
      {"reg:squaredlogerror", "reg_loss_param"},
      {"reg:tweedie", "tweedie_regression_param"},
      {"survival:aft", "aft_loss_param"},
      {"survival:cox", ""}};
  const auto section = sections.find(model.objective);
  if (section == sections.end()) {
    unchecked("its objective is {}, which firkin does not know", excerpt(model.objective));
  }
  Members settings = model.objective_settings;
  if (model.objective.starts_with("multi:")) settings["num_class"] = std::to_string(model.classes);
  if (model.objective == "reg:pseudohubererror") settings = {{"huber_slope", "1"}};
  Members members{{"name", text(model.objective)}};
  if (!section->second.empty()) members[section->second] = object_of_texts(settings);
  return object(members);
}

}  // namespace

std::string write_xgboost_snapshot(const OldXgboost& model) {
  const std::string learner =
      object({{"attributes", object_of_texts(model.attributes)},
              {"feature_names", array(model.feature_names, text)},
              {"feature_types", array(model.feature_types, text)},
              {"gradient_booster", write_booster(model)},
              {"learner_model_param", object({{"base_score", setting(model.base_score)},
                                              {"num_class", setting(model.classes)},
                                              {"num_feature", setting(model.features)},
                                              {"num_target", setting(1)}})},
              {"objective", write_objective(model)}});
  const auto part = [](const std::string& content, const std::array<std::int32_t, 3>& version) {
    return object({{"learner", content}, {"version", array(version, integer)}});
  };
  return object({{"Config", part(object({}), model.version)}, {"Model", part(learner, {1, 6, 0})}});
}

}  // namespace firkin
