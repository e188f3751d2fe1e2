#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "firkin/buffer.h"
#include "firkin/compression.h"

namespace firkin {

/// How a chunk's bytes are stored. The numbers are part of the file format.
enum class Codec : std::uint8_t {
  Raw = 0,
  Zstd = 1,
  Tensor = 2,
  Tree = 3,
  HistogramTree = 4,
  Xgboost = 5,
  Lightgbm = 6,
};

/// Memory that is reused from chunk to chunk, and grows when it must.
class Scratch {
 public:
  /// `size` bytes with any content, valid until the next call.
  std::span<std::byte> take(std::size_t size) {
    if (size > memory_.bytes.size()) memory_ = Memory::allocate(size);
    return memory_.bytes.first(size);
  }

 private:
  Memory memory_;
};

struct EncodedChunk {
  Codec codec = Codec::Raw;
  std::span<const std::byte> bytes;  ///< In the input itself or in the scratch.
};

/// The most that an encoding of `size` bytes may take. A raw chunk loads faster and can be mapped,
/// which is worth more than a sliver of space.
constexpr std::size_t largest_worthwhile(std::size_t size) { return size - size / 64; }

/// A codec that has been told what a chunk holds. It runs on any thread, and returns nothing to
/// leave the chunk to the generic codec. It is not called for Compression::None.
using ChunkEncoder = std::function<std::optional<EncodedChunk>(std::span<const std::byte> input,
                                                               Compression, Scratch&)>;

/// Encodes a chunk with `encoder`, if there is one, or else with the generic codec. The result
/// depends only on the arguments, and is no larger for Compression::Max than for Auto.
EncodedChunk encode_chunk(std::span<const std::byte> input, const ChunkEncoder& encoder,
                          Compression compression, Scratch& scratch);

/// Fills `out` exactly, or throws CorruptFileError. `stored` is untrusted.
void decode_chunk(Codec codec, std::span<const std::byte> stored, std::span<std::byte> out);

}  // namespace firkin
