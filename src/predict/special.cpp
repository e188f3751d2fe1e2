#include "predict/special.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace firkin::predict {

double interpolate(std::span<const double> xs, std::span<const double> ys, double x) {
  const auto after = static_cast<std::size_t>(std::ranges::upper_bound(xs, x) - xs.begin());
  if (after == 0) return ys.front();
  if (after == xs.size()) return ys.back();
  const double slope = (ys[after] - ys[after - 1]) / (xs[after] - xs[after - 1]);
  return x == xs[after - 1] ? ys[after - 1] : slope * (x - xs[after - 1]) + ys[after - 1];
}

double digamma(double x) {
  if (!(x > 0)) return NAN;
  double shift = 0;
  while (x < 20) shift -= 1 / x++;
  const double square = 1 / (x * x);
  const double series = 1.0 / 12 - square * (1.0 / 120 - square * (1.0 / 252 - square / 240));
  return shift + std::log(x) - 0.5 / x - square * series;
}

double normal_quantile(double share) {
  if (share > 0.5) return -normal_quantile(1 - share);
  if (share == 0.5) return 0;
  // Halley's method, from a guess that follows the tail.
  const double tail = std::sqrt(-2 * std::log(share));
  double x = std::log(tail * std::sqrt(2 * std::numbers::pi)) / tail - tail;
  for (int round = 0; round < 4; ++round) {
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    const double step = (std::erfc(-x / std::numbers::sqrt2) / 2 - share) / density;
    x -= step / (1 + x * step / 2);
  }
  return x;
}

double percentile(std::span<const double> values, double percent) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const auto last = static_cast<double>(sorted.size() - 1);
  const double place = percent > 0 ? std::min(last * (percent / 100), last) : 0;
  const double low = sorted[static_cast<std::size_t>(place)];
  const double high = sorted[static_cast<std::size_t>(std::ceil(place))];
  const double part = place - std::floor(place);
  return part < 0.5 ? low + (high - low) * part : high - (high - low) * (1 - part);
}

}  // namespace firkin::predict
