#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/boosters/ubjson.h"
#include "models/boosters/xgboost_encoder.h"
#include "models/boosters/xgboost_tree.h"

namespace firkin {

/// An XGBoost booster, read from the snapshot that `Booster.__getstate__` keeps under "handle".
/// Making one checks all that XGBoost indexes with when it loads, predicts, dumps, explains or
/// trains further, and throws InvalidModel or UncheckedModel. Borrows `snapshot`.
class XgboostModel {
 public:
  explicit XgboostModel(std::span<const std::byte> snapshot);

  /// The release that wrote the snapshot: major, minor and patch.
  const std::array<std::int64_t, 3>& version() const { return version_; }
  std::int32_t features() const { return shape_.features; }
  std::int32_t outputs() const { return shape_.outputs; }
  std::string_view objective() const { return objective_; }
  /// The intercept before the objective's link function: one value, or one an output.
  std::span<const float> base_score() const { return base_score_; }

  std::span<const XgboostTree> trees() const { return trees_; }
  /// The output that each tree with scalar leaves adds to.
  std::span<const std::int32_t> tree_outputs() const { return tree_outputs_; }
  /// The factor that dropout left on each tree. Empty without dropout.
  std::span<const float> tree_weights() const { return tree_weights_; }
  /// The first tree of each round, then the number of trees. Empty before XGBoost 2.
  std::span<const std::int32_t> round_starts() const { return round_starts_; }
  /// One entry a feature, or none.
  std::span<const XgboostCategories> categories() const { return categories_; }

  /// For gblinear, a row of `outputs()` weights for each feature and a last row of biases.
  BigEndianSpan<float> linear_weights() const { return linear_weights_; }

  /// The whole snapshot, for what has no accessor here.
  const UbjsonValue& document() const { return document_.root(); }

 private:
  void read_learner(const UbjsonValue& learner);
  void read_shape(const UbjsonValue& sizes);
  void read_booster(const UbjsonValue& booster);
  void read_linear(const UbjsonValue& model);
  void read_forest(const UbjsonValue& model);
  void read_rounds(const UbjsonValue& model);
  void read_tree_weights(const UbjsonValue& weights);
  void read_objective(const UbjsonValue& objective);

  UbjsonDocument document_;
  std::array<std::int64_t, 3> version_{};
  XgboostShape shape_;
  std::int32_t classes_ = 0;
  std::string_view objective_;
  std::vector<float> base_score_;
  std::vector<XgboostTree> trees_;
  std::vector<std::int32_t> tree_outputs_;
  std::vector<float> tree_weights_;
  std::vector<std::int32_t> round_starts_;
  std::vector<XgboostCategories> categories_;
  BigEndianSpan<float> linear_weights_;
};

}  // namespace firkin
