#include "models/boosters/old_xgboost.h"

#include <cmath>

#include "graph/byte_io.h"
#include "models/boosters/common.h"

namespace firkin {
namespace {

constexpr std::string_view kConfigOffset = "CONFIG-offset:";

/// XGBoost's binary format is its structs as they lay in memory, and counted strings and vectors.
class Structs {
 public:
  explicit Structs(std::string_view bytes) : rest_(bytes) {}

  bool skip(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }
  std::string_view take(std::uint64_t count, std::size_t size = 1) {
    if (count > rest_.size() / size) invalid("it ends too early");
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  std::vector<T> numbers(std::uint64_t count) {
    const std::string_view bytes = take(count, sizeof(T));
    std::vector<T> values(count);
    if (count > 0) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  std::uint64_t count() { return load<std::uint64_t>(as_bytes(take(8)).data()); }
  std::string string() { return std::string(take(count())); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// The member of a struct that starts `index` words of four bytes into it.
template <class T = std::int32_t>
T word(std::string_view record, std::size_t index) {
  return load<T>(as_bytes(record).data() + 4 * index);
}

OldXgboostTree read_tree(Structs& in) {
  constexpr std::size_t kNodeSize = 20;
  constexpr std::size_t kStatisticsSize = 16;
  const std::string_view head = in.take(148);
  if (word(head, 0) > 1 || word(head, 5) != 0) unchecked("a tree has several roots or outputs");
  const auto count = word<std::uint32_t>(head, 1);
  Structs nodes(in.take(count, kNodeSize));
  Structs statistics(in.take(count, kStatisticsSize));

  OldXgboostTree tree;
  tree.deleted = word(head, 2);
  for (std::uint32_t i = 0; i < count; ++i) {
    // The top bits say that a node is a left child, and that missing values go left.
    const std::string_view node = nodes.take(kNodeSize);
    tree.parents.push_back(word(node, 0) & INT32_MAX);
    tree.left_children.push_back(word(node, 1));
    tree.right_children.push_back(word(node, 1) == -1 ? -1 : word(node, 2));
    tree.split_indices.push_back(word(node, 3) & INT32_MAX);
    tree.default_left.push_back(word(node, 3) < 0 ? 1 : 0);
    tree.split_conditions.push_back(word<float>(node, 4));
    const std::string_view learned = statistics.take(kStatisticsSize);
    tree.loss_changes.push_back(word<float>(learned, 0));
    tree.sum_hessian.push_back(word<float>(learned, 1));
    tree.base_weights.push_back(word<float>(learned, 2));
  }
  return tree;
}

void read_forest(Structs& in, OldXgboost& model) {
  const auto count = word<std::uint32_t>(in.take(160), 0);
  for (std::uint32_t i = 0; i < count; ++i) model.trees.push_back(read_tree(in));
  model.tree_outputs = in.numbers<std::int32_t>(count);
  if (model.booster == "dart" && count > 0) model.weights = in.numbers<float>(in.count());
}

OldXgboost read_binary(std::string_view bytes) {
  Structs in(bytes);
  in.skip("binf");
  OldXgboost model;
  const std::string_view head = in.take(136);
  model.base_score = word<float>(head, 0);
  model.features = word(head, 1);
  model.classes = word(head, 2);
  model.objective = in.string();
  model.booster = in.string();
  if (model.booster == "gblinear") {
    in.take(136);
    model.weights = in.numbers<float>(in.count());
  } else if (model.booster == "gbtree" || model.booster == "dart") {
    read_forest(in, model);
  } else {
    unchecked("it is a {}, which firkin does not know", excerpt(model.booster));
  }
  // What may follow these only tells further training its metrics and step size.
  for (auto left = word(head, 3) != 0 ? in.count() : 0; left > 0; --left) {
    std::string name = in.string();
    model.attributes[std::move(name)] = in.string();
  }
  std::erase_if(model.attributes, [](const auto& attribute) {
    const std::string& name = attribute.first;
    return name.starts_with("SAVED_PARAM_") || name == "count_poisson_max_delta_step" ||
           name == "objective" || name == "metrics";
  });
  return model;
}

/// Before 1.0 the intercept was stored as a margin. Now it is stored as a prediction.
float margin_to_score(const OldXgboost& model) {
  constexpr std::string_view kLogarithmic[] = {"count:poisson", "reg:gamma", "reg:tweedie",
                                               "survival:cox"};
  const double margin = model.base_score;
  if (is_among(model.objective, kLogarithmic)) return static_cast<float>(std::exp(margin));
  if (model.objective != "binary:logistic" && model.objective != "reg:logistic") {
    return model.base_score;
  }
  const auto score = static_cast<float>(1 / (1 + std::exp(-margin)));
  const double back = std::log(score / (1.0 - score));
  if (!(std::abs(back - margin) < 1e-5)) unchecked("its base_score is too near to 0 or 1");
  return score;
}

OldXgboost read_any(std::string_view pickled) {
  if (pickled.starts_with('{') && pickled.substr(0, 16).find("\"Config\"") != pickled.npos) {
    return read_xgboost_json(pickled);
  }
  Structs in(pickled);
  if (!in.skip(kConfigOffset)) return read_binary(pickled);
  OldXgboost model = read_binary(in.take(in.count()));
  read_xgboost_json_config(in.rest(), model);
  return model;
}

}  // namespace

bool is_old_xgboost(std::string_view pickled) {
  // A snapshot starts with the length of a key. A binary model starts with any float.
  return !pickled.starts_with(std::string_view("{L\0\0", 4));
}

OldXgboost read_old_xgboost(std::string_view pickled) {
  OldXgboost model = read_any(pickled);
  if (model.features == 0) unchecked("it was never trained");
  if (model.objective.starts_with("gpu:")) model.objective.erase(0, 4);
  if (model.objective == "reg:linear") model.objective = "reg:squarederror";
  if (model.version[0] == 0) {
    model.base_score = margin_to_score(model);
  } else if (model.objective == "binary:logitraw" && model.version < std::array{1, 3, 1}) {
    // This one objective has gone the other way.
    model.base_score = -std::log(1 / model.base_score - 1);
  }
  return model;
}

}  // namespace firkin
