#pragma once
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace firkin::migration {

/// A release of scikit-learn: `Release{1, 4}` is 1.4.0.
struct Release {
  int series = 0;
  int feature = 0;
  int fix = 0;

  /// Reads the numbers at the start of a version such as "0.22.2.post1" or "1.4.0rc1".
  static std::optional<Release> parse(std::string_view version);

  Release without_fix() const { return {series, feature}; }
  std::string text() const;
  // NOLINTNEXTLINE(modernize-use-nullptr): the comparison with 0 is the compiler's own.
  auto operator<=>(const Release&) const = default;
};

/// The first release whose estimators say which release saved them.
inline constexpr Release kOldestSource{0, 18};
inline constexpr Release kOldestTarget{1, 3};
inline constexpr Release kNewestKnown{1, 10};
/// What a model is migrated to when no scikit-learn will load it. The step to 1.10 would only make
/// its trees larger.
inline constexpr Release kAssumed{1, 9, 1};

inline bool is_beyond_known(Release release) {
  return release.without_fix() > kNewestKnown.without_fix();
}

}  // namespace firkin::migration
