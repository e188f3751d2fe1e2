#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// XGBoost has pickled a booster in three ways that it no longer reads, or that firkin does not
// check: a binary model up to 0.90, the same with a JSON configuration up to 1.2, and all JSON up
// to 1.5. Each is read here and written again as a snapshot, which XgboostModel then checks.

namespace firkin {

struct OldXgboostTree {
  std::vector<std::int32_t> parents, left_children, right_children, split_indices;
  std::vector<std::uint8_t> default_left;
  std::vector<float> split_conditions, loss_changes, sum_hessian, base_weights;
  std::int32_t deleted = 0;
};

/// The parts of an old booster, in today's meaning. They are not yet known to fit each other.
struct OldXgboost {
  /// The release that wrote it. All zero before 1.0, which did not say.
  std::array<std::int32_t, 3> version{};
  std::string objective;
  std::map<std::string, std::string> objective_settings;
  float base_score = 0;
  std::int32_t features = 0;
  std::int32_t classes = 0;
  std::map<std::string, std::string> attributes;
  std::vector<std::string> feature_names, feature_types;

  /// "gbtree", "dart" or "gblinear".
  std::string booster;
  std::vector<OldXgboostTree> trees;
  std::vector<std::int32_t> tree_outputs;
  std::int32_t parallel_trees = 1;
  /// The factor that dropout left on each tree, or a linear model's weights.
  std::vector<float> weights;
  std::int32_t linear_rounds = 0;
};

/// Whether `pickled` is in one of the formats before 1.6.
bool is_old_xgboost(std::string_view pickled);

/// Throws InvalidModel if it is damaged, and UncheckedModel if no snapshot would predict the same.
OldXgboost read_old_xgboost(std::string_view pickled);

/// The model in the layout of XGBoost 1.6, with `version` as that of its empty configuration.
std::string write_xgboost_snapshot(const OldXgboost& model);

/// The parts of `read_old_xgboost` that are JSON.
OldXgboost read_xgboost_json(std::string_view snapshot);
void read_xgboost_json_config(std::string_view config, OldXgboost& model);

}  // namespace firkin
