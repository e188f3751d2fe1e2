#include "proof/rounding.h"

#include <algorithm>
#include <numeric>

namespace firkin {

double rounding_tolerance(std::size_t float_bytes) {
  return float_bytes == 2 ? 1e-2 : float_bytes == 4 ? 1e-4 : 1e-6;
}

std::vector<double> rounding_scales(std::vector<double> largest) {
  if (largest.empty()) return largest;
  std::vector<double> sorted = largest;
  std::ranges::sort(sorted);
  const double median = std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  const double least = std::max(median, sorted.back() * 1e-6);
  for (double& scale : largest) scale = std::max(scale, least);
  return largest;
}

}  // namespace firkin
