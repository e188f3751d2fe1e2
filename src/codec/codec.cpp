#include "codec/codec.h"

#include <algorithm>

#include "codec/boosters/boosters.h"
#include "codec/forest/forest.h"
#include "codec/tensor/tensor.h"
#include "codec/zstd.h"
#include "firkin/error.h"

namespace firkin {
namespace {

EncodedChunk encode_once(std::span<const std::byte> input, const ChunkEncoder& encoder,
                         Compression compression, Scratch& scratch) {
  if (const auto encoded = encoder ? encoder(input, compression, scratch) : std::nullopt)
    return *encoded;
  const auto out = scratch.take(largest_worthwhile(input.size()));
  const int level = compression == Compression::Max ? kSlowZstd : kFastZstd;
  const auto size = zstd_compress(input, level, out);
  if (!size) return {Codec::Raw, input};
  return {Codec::Zstd, out.first(*size)};
}

}  // namespace

EncodedChunk encode_chunk(std::span<const std::byte> input, const ChunkEncoder& encoder,
                          Compression compression, Scratch& scratch) {
  if (compression == Compression::None) return {Codec::Raw, input};
  const EncodedChunk usual = encode_once(input, encoder, Compression::Auto, scratch);
  if (compression == Compression::Auto) return usual;

  // Trying harder does not always do better. And padding before a later chunk can use up a small
  // gain on a raw one, which would leave only the longer index entry.
  constexpr std::size_t kPaddingAndEntry = 72;
  const std::size_t margin = usual.codec == Codec::Raw ? kPaddingAndEntry : 0;
  Scratch other;
  const EncodedChunk harder = encode_once(input, encoder, Compression::Max, other);
  if (harder.codec == Codec::Raw || harder.bytes.size() + margin >= usual.bytes.size())
    return usual;
  scratch = std::move(other);
  return harder;
}

void decode_chunk(Codec codec, std::span<const std::byte> stored, std::span<std::byte> out) {
  switch (codec) {
    case Codec::Raw:
      std::ranges::copy(stored, out.begin());
      return;
    case Codec::Zstd:
      return zstd_decompress(stored, out);
    case Codec::Tensor:
      return decode_tensor(stored, out);
    case Codec::Tree:
      return decode_trees(stored, out);
    case Codec::HistogramTree:
      return decode_histogram_trees(stored, out);
    case Codec::Xgboost:
      return decode_xgboost(stored, out);
    case Codec::Lightgbm:
      return decode_lightgbm(stored, out);
  }
  throw IncompatibleError("the file uses a codec that this firkin does not know. Upgrade firkin.");
}

}  // namespace firkin
