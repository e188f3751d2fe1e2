#include "firkin/retention.h"

#include <algorithm>
#include <cmath>

namespace firkin {

std::vector<std::size_t> Retention::ranked(std::span<const double> scores) const {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (!std::isnan(scores[i])) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(higher_is_better ? -scores[i] : scores[i], i);
  });
  return order;
}

std::vector<std::size_t> Retention::expired(std::span<const double> scores) const {
  if (keeps_all()) return {};
  std::vector<std::size_t> best = ranked(scores);
  best.resize(std::min(best.size(), keep_best.value_or(0)));
  std::ranges::sort(best);
  const std::size_t last = std::max<std::size_t>(keep_last.value_or(1), best.empty() ? 1 : 0);
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < scores.size() - std::min(last, scores.size()); ++i) {
    if (!std::ranges::binary_search(best, i)) others.push_back(i);
  }
  return others;
}

}  // namespace firkin
