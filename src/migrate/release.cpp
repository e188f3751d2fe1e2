#include "migrate/release.h"

#include <fmt/core.h>

#include <charconv>

namespace firkin::migration {

std::optional<Release> Release::parse(std::string_view version) {
  const auto take = [&version](int& number) {
    const auto [end, error] = std::from_chars(version.begin(), version.end(), number);
    if (error != std::errc{} || version.front() == '-') return false;
    version = std::string_view(end, version.end());
    return true;
  };
  const auto take_next = [&](int& number) {
    if (!version.starts_with('.')) return false;
    version.remove_prefix(1);
    return take(number);
  };
  Release release;
  if (!take(release.series) || !take_next(release.feature)) return std::nullopt;
  if (!take_next(release.fix)) release.fix = 0;
  return release;
}

std::string Release::text() const {
  return fix == 0 ? fmt::format("{}.{}", series, feature)
                  : fmt::format("{}.{}.{}", series, feature, fix);
}

}  // namespace firkin::migration
