#pragma once
#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace firkin {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Reserves room, in huge pages if there is much of it. For a model of millions of values, faulting
/// in small pages takes longer than filling them.
template <class T>
void reserve_large(std::vector<T>& values, std::size_t count) {
  values.reserve(count);
#ifdef MADV_HUGEPAGE
  const auto start = reinterpret_cast<std::uintptr_t>(values.data());
  const std::uintptr_t first = (start + kHugePage - 1) / kHugePage * kHugePage;
  const std::uintptr_t end = (start + count * sizeof(T)) / kHugePage * kHugePage;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
}

}  // namespace firkin
