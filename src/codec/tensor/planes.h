#pragma once
#include <cstddef>
#include <span>

namespace firkin::tensor {

/// Deals the elements in `input`, each of `width` bytes, into `width` planes that follow one
/// another in `planes`. `exponent` applies Filter::Exponent on the way.
void split_planes(std::span<const std::byte> input, std::size_t width, bool exponent,
                  std::byte* planes);

/// The inverse, from one plane for each byte of an element. `out` holds whole elements.
void join_planes(std::span<const std::byte* const> planes, bool exponent, std::span<std::byte> out);

}  // namespace firkin::tensor
