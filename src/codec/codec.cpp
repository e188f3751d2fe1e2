#include "codec/codec.h"

#include <algorithm>

#include "codec/zstd.h"
#include "firkin/error.h"

namespace firkin {

EncodedChunk encode_chunk(std::span<const std::byte> input, const ChunkEncoder& encoder,
                          Compression compression, Scratch& scratch) {
  if (compression == Compression::None) return {Codec::Raw, input};
  if (const auto encoded = encoder ? encoder(input, compression, scratch) : std::nullopt)
    return *encoded;
  // A raw chunk loads faster and can be mapped, which is worth more than a sliver of space.
  const auto out = scratch.take(input.size() - input.size() / 64);
  const auto size = zstd_compress(input, compression == Compression::Max ? 19 : 3, out);
  if (!size) return {Codec::Raw, input};
  return {Codec::Zstd, out.first(*size)};
}

void decode_chunk(Codec codec, std::span<const std::byte> stored, std::span<std::byte> out) {
  switch (codec) {
    case Codec::Raw:
      std::ranges::copy(stored, out.begin());
      return;
    case Codec::Zstd:
      return zstd_decompress(stored, out);
  }
  throw IncompatibleError("the file uses a codec that this firkin does not know. Upgrade firkin.");
}

}  // namespace firkin
