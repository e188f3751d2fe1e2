#pragma once
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/boosters/lightgbm_text.h"
#include "models/boosters/lightgbm_tree.h"

namespace firkin {

/// A LightGBM booster, read from the text of `Booster.model_to_string`. Making one checks all that
/// LightGBM indexes with, and throws InvalidModel or UncheckedModel. Borrows `text`.
///
/// Lines must come in the order that LightGBM writes them, each once. Its own parser takes them in
/// any order and lets the last one win, so a looser grammar would allow two readings.
class LightgbmModel {
 public:
  explicit LightgbmModel(std::string_view text);

  std::int32_t features() const { return features_; }
  /// The number of trees in a round. Tree `t` adds to output `t % outputs()`.
  std::int32_t outputs() const { return outputs_; }
  /// The objective's name and options, such as "binary sigmoid:1". Empty for a custom objective.
  std::string_view objective() const { return objective_; }
  /// Whether the rounds are averaged, as in a random forest, rather than added.
  bool averages_rounds() const { return averages_rounds_; }
  std::span<const std::string_view> feature_names() const { return feature_names_; }
  std::span<const LightgbmTree> trees() const { return trees_; }
  /// The parameters that the model was trained with.
  std::span<const LightgbmField> parameters() const { return parameters_; }
  /// The categories of a data frame's categorical columns, as JSON that firkin has not parsed.
  std::string_view pandas_categorical() const { return pandas_categorical_; }

  /// Throws UncheckedModel if `Booster.refit` with these parameters would overrun the buffers that
  /// it makes for linear leaves. The model's own parameters have already passed.
  void check_refit(std::span<const LightgbmField> parameters) const;

 private:
  void read_header(LightgbmLines& lines);
  void read_features(LightgbmLines& lines);
  void read_trees(LightgbmLines& lines);
  void read_parameters(LightgbmLines& lines);
  void read_footer(LightgbmLines& lines);

  std::int32_t features_ = 0;
  std::int32_t outputs_ = 0;
  std::string_view objective_;
  bool averages_rounds_ = false;
  std::vector<std::string_view> feature_names_;
  std::vector<LightgbmTree> trees_;
  std::vector<LightgbmField> parameters_;
  std::string_view pandas_categorical_;
};

}  // namespace firkin
