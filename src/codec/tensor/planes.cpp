#include "codec/tensor/planes.h"

#include <algorithm>
#include <array>
#include <cstdint>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/tensor/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace firkin::tensor::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Byte = std::uint8_t;

template <class V>
HWY_INLINE void rotate_left(V& low, V& high) {
  const V sign = hn::ShiftRight<7>(high);
  high = hn::Or(hn::Add(high, high), hn::ShiftRight<7>(low));
  low = hn::Or(hn::Add(low, low), sign);
}

template <class V>
HWY_INLINE void rotate_right(V& low, V& high) {
  const V sign = hn::ShiftLeft<7>(low);
  low = hn::Or(hn::ShiftRight<1>(low), hn::ShiftLeft<7>(high));
  high = hn::Or(hn::ShiftRight<1>(high), sign);
}

/// Splits one vector's worth of elements into planes that are `stride` bytes apart.
template <std::size_t Width, class D>
HWY_INLINE void split_vector(D d, const Byte* from, bool exponent, Byte* to, std::size_t stride) {
  hn::Vec<D> low, high;
  if constexpr (Width == 8) {
    const std::size_t lanes = hn::Lanes(d);
    std::array<Byte, 4 * hn::MaxLanes(D())> even, odd;
    for (std::size_t i = 0; i < 4 * lanes; i += lanes) {
      hn::LoadInterleaved2(d, from + 2 * i, low, high);
      hn::StoreU(low, d, &even[i]);
      hn::StoreU(high, d, &odd[i]);
    }
    split_vector<4>(d, even.data(), false, to, 2 * stride);
    split_vector<4>(d, odd.data(), false, to + stride, 2 * stride);
  } else {
    if constexpr (Width == 4) {
      hn::Vec<D> first, second;
      hn::LoadInterleaved4(d, from, first, second, low, high);
      hn::StoreU(first, d, to);
      hn::StoreU(second, d, to + stride);
    } else {
      hn::LoadInterleaved2(d, from, low, high);
    }
    if (exponent) rotate_left(low, high);
    hn::StoreU(low, d, to + (Width - 2) * stride);
    hn::StoreU(high, d, to + (Width - 1) * stride);
  }
}

template <std::size_t Width, class D>
HWY_INLINE void join_vector(D d, const std::array<const Byte*, Width>& planes, std::size_t at,
                            bool exponent, Byte* to) {
  if constexpr (Width == 8) {
    const std::size_t lanes = hn::Lanes(d);
    std::array<Byte, 4 * hn::MaxLanes(D())> even, odd;
    join_vector<4>(d, {planes[0], planes[2], planes[4], planes[6]}, at, false, even.data());
    join_vector<4>(d, {planes[1], planes[3], planes[5], planes[7]}, at, false, odd.data());
    for (std::size_t i = 0; i < 4 * lanes; i += lanes) {
      hn::StoreInterleaved2(hn::LoadU(d, &even[i]), hn::LoadU(d, &odd[i]), d, to + 2 * i);
    }
  } else {
    auto low = hn::LoadU(d, planes[Width - 2] + at);
    auto high = hn::LoadU(d, planes[Width - 1] + at);
    if (exponent) rotate_right(low, high);
    if constexpr (Width == 4) {
      hn::StoreInterleaved4(hn::LoadU(d, planes[0] + at), hn::LoadU(d, planes[1] + at), low, high,
                            d, to);
    } else {
      hn::StoreInterleaved2(low, high, d, to);
    }
  }
}

constexpr hn::CappedTag<Byte, 64> kMany;
constexpr hn::CappedTag<Byte, 1> kOne;

template <std::size_t Width>
void split_words(const Byte* from, std::size_t count, bool exponent, Byte* to) {
  std::size_t i = 0;
  for (; i + hn::Lanes(kMany) <= count; i += hn::Lanes(kMany))
    split_vector<Width>(kMany, from + i * Width, exponent, to + i, count);
  for (; i < count; ++i) split_vector<Width>(kOne, from + i * Width, exponent, to + i, count);
}

template <std::size_t Width>
void join_words(const std::byte* const* from, std::size_t count, bool exponent, Byte* to) {
  std::array<const Byte*, Width> planes;
  for (std::size_t k = 0; k < Width; ++k) planes[k] = reinterpret_cast<const Byte*>(from[k]);
  std::size_t i = 0;
  for (; i + hn::Lanes(kMany) <= count; i += hn::Lanes(kMany))
    join_vector<Width>(kMany, planes, i, exponent, to + i * Width);
  for (; i < count; ++i) join_vector<Width>(kOne, planes, i, exponent, to + i * Width);
}

/// Records are walked a few at a time, so that they stay in cache while each plane is visited.
constexpr std::size_t kRecordsAtOnce = 64;

void split(const Byte* from, std::size_t count, std::size_t width, bool exponent, Byte* to) {
  if (width == 1) return void(std::copy_n(from, count, to));
  if (width == 2) return split_words<2>(from, count, exponent, to);
  if (width == 4) return split_words<4>(from, count, exponent, to);
  if (width == 8) return split_words<8>(from, count, exponent, to);
  for (std::size_t first = 0; first < count; first += kRecordsAtOnce) {
    const std::size_t end = std::min(first + kRecordsAtOnce, count);
    for (std::size_t k = 0; k < width; ++k) {
      for (std::size_t i = first; i < end; ++i) to[k * count + i] = from[i * width + k];
    }
  }
}

void join(const std::byte* const* planes, std::size_t count, std::size_t width, bool exponent,
          Byte* to) {
  if (width == 1) return void(std::copy_n(reinterpret_cast<const Byte*>(planes[0]), count, to));
  if (width == 2) return join_words<2>(planes, count, exponent, to);
  if (width == 4) return join_words<4>(planes, count, exponent, to);
  if (width == 8) return join_words<8>(planes, count, exponent, to);
  for (std::size_t first = 0; first < count; first += kRecordsAtOnce) {
    const std::size_t end = std::min(first + kRecordsAtOnce, count);
    for (std::size_t k = 0; k < width; ++k) {
      const std::byte* plane = planes[k];
      for (std::size_t i = first; i < end; ++i) to[i * width + k] = static_cast<Byte>(plane[i]);
    }
  }
}

}  // namespace
}  // namespace firkin::tensor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace firkin::tensor {

HWY_EXPORT(split);
HWY_EXPORT(join);

void split_planes(std::span<const std::byte> input, std::size_t width, bool exponent,
                  std::byte* planes) {
  HWY_DYNAMIC_DISPATCH(split)(reinterpret_cast<const std::uint8_t*>(input.data()),
                              input.size() / width, width, exponent,
                              reinterpret_cast<std::uint8_t*>(planes));
}

void join_planes(std::span<const std::byte* const> planes, bool exponent,
                 std::span<std::byte> out) {
  HWY_DYNAMIC_DISPATCH(join)(planes.data(), out.size() / planes.size(), planes.size(), exponent,
                             reinterpret_cast<std::uint8_t*>(out.data()));
}

}  // namespace firkin::tensor
#endif
