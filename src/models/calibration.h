#pragma once
#include <algorithm>
#include <array>
#include <string_view>

namespace firkin {

/// From scikit-learn 1.10 a calibration prefers probabilities to margins. These never have any, so
/// they are calibrated alike in every release.
inline bool has_only_margins(std::string_view class_name) {
  constexpr std::array<std::string_view, 3> kClasses{"LinearSVC", "Perceptron", "RidgeClassifier"};
  return std::ranges::find(kClasses, class_name) != kClasses.end();
}

}  // namespace firkin
