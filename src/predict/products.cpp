#include "predict/products.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "predict/products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::predict::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A tile of `Height` rows by `Width` vectors stays in registers while the depth goes by.
template <bool Differences, std::size_t Height, std::size_t Width, class Tag>
HWY_INLINE void tile(Tag tag, const Product& it, std::size_t row, std::size_t column) {
  const std::size_t lanes = hn::Lanes(tag);
  hn::Vec<Tag> sums[Height * Width];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (std::size_t k = 0; k < it.depth; ++k) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Height * Width; ++i) {
      auto a = hn::Set(tag, it.left[(row + i / Width) * it.depth + k]);
      auto b = hn::LoadU(tag, it.right + k * it.columns + column + i % Width * lanes);
      if constexpr (Differences) a = b = hn::Sub(a, b);
      sums[i] = hn::MulAdd(a, b, sums[i]);
    }
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Height * Width; ++i)
    hn::StoreU(sums[i], tag, it.out + (row + i / Width) * it.columns + column + i % Width * lanes);
}

/// Does as many columns as make whole tiles, and returns the next.
template <bool Differences, std::size_t Width, class Tag>
std::size_t strips(Tag tag, const Product it, std::size_t column) {
  constexpr std::size_t kHeight = 4;
  for (const std::size_t span = Width * hn::Lanes(tag); column + span <= it.columns;
       column += span) {
    std::size_t row = 0;
    for (; row + kHeight <= it.rows; row += kHeight)
      tile<Differences, kHeight, Width>(tag, it, row, column);
    for (; row < it.rows; ++row) tile<Differences, 1, Width>(tag, it, row, column);
  }
  return column;
}

template <bool Differences>
void all_strips(const Product& it) {
  const hn::CappedTag<double, 8> wide;
  const std::size_t column = strips<Differences, 1>(wide, it, strips<Differences, 2>(wide, it, 0));
  strips<Differences, 1>(hn::CappedTag<double, 1>(), it, column);
}

void multiply_here(const Product& product, bool differences) {
  differences ? all_strips<true>(product) : all_strips<false>(product);
}

}  // namespace
}  // namespace firkin::predict::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin::predict {

HWY_EXPORT(multiply_here);

void multiply(const Product& product, bool differences) {
  HWY_DYNAMIC_DISPATCH(multiply_here)(product, differences);
}

}  // namespace firkin::predict
#endif
