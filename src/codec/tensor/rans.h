#pragma once
#include <cstddef>
#include <span>

#include "codec/codec.h"
#include "codec/tensor/frequencies.h"

// An entropy coder (range asymmetric numeral systems) whose 32 states advance side by side. Unlike
// Huffman codes it spends fractions of a bit, which matters for exponents and for booleans.

namespace firkin::tensor {

/// Returns the frequencies, states and words, somewhere in `scratch`. `counts` must be those of
/// `plane`, which must hold at least two values.
std::span<const std::byte> rans_encode(std::span<const std::byte> plane, const Histogram& counts,
                                       Scratch& scratch);

/// Fills `plane` exactly from untrusted bytes, or throws CorruptFileError.
void rans_decode(std::span<const std::byte> stored, std::span<std::byte> plane);

}  // namespace firkin::tensor
