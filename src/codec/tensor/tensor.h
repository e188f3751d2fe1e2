#pragma once
#include <compare>
#include <cstdint>
#include <span>

#include "codec/codec.h"
#include "firkin/nodes.h"

// The codec for arrays: byte planes, each stored in the way that suits it. docs/codec-tensor.md
// specifies it.

namespace firkin {

/// What the encoder is told about an array's elements. The default says nothing.
struct ElementLayout {
  /// Numbers of different families compress badly together, even at one width.
  enum class Family : std::uint8_t { Other, Integer, Float, Text };

  Family family = Family::Other;
  /// The bytes in one number or character: 1, 2, 4 or 8, or 0 if there is no such unit.
  std::uint16_t word = 0;
  /// The bytes in one string or structure, or 0 if its columns are not worth a try.
  std::uint16_t record = 0;

  auto operator<=>(const ElementLayout&) const = default;
};

ElementLayout element_layout(const DTypeNode& dtype);

/// Chooses for each chunk between planes, zstd and raw bytes. Any bytes are stored exactly; a
/// layout that does not describe them only costs space. Empty for the default layout.
ChunkEncoder tensor_encoder(ElementLayout layout);

/// Fills `out` exactly from an untrusted Codec::Tensor chunk, or throws CorruptFileError.
void decode_tensor(std::span<const std::byte> stored, std::span<std::byte> out);

}  // namespace firkin
