#pragma once
#include <hwy/highway.h>

#include <vector>

namespace firkin {

inline std::vector<std::int64_t> instruction_sets() {
  // Highway builds one of two scalar fallbacks, and does not always list it.
  auto targets = hwy::SupportedAndGeneratedTargets();
  targets.push_back(HWY_EMU128 | HWY_SCALAR);
  return targets;
}

}  // namespace firkin
