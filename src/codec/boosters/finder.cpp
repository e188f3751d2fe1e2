#include <algorithm>
#include <array>

#include "codec/boosters/boosters.h"
#include "codec/zstd.h"
#include "graph/byte_io.h"

// A blob is known by how it starts, so it is found whichever object holds it.

namespace firkin {
namespace {

using namespace std::string_view_literals;

/// Smaller blobs are mostly settings, and gain more from sharing a chunk with their like.
constexpr std::size_t kSmallestBlob = 16 << 10;
/// Below this the tables of the streams may outweigh the gain, and zstd is quick to try.
constexpr std::size_t kSureToGain = 128 << 10;

struct Library {
  std::string_view start;
  Codec codec;
  std::optional<std::string> (*encode)(std::span<const std::byte>);
  /// Trees in one chunk share their thresholds, but chunks decode in parallel. An XGBoost tree that
  /// is cut in two loses its predictions, so those chunks are larger.
  std::uint64_t chunk_size;
};

constexpr std::array kLibraries{
    Library{"{L\0\0\0\0\0\0\0\6Config{"sv, Codec::Xgboost, encode_xgboost, 2 << 20},
    Library{"{L\0\0\0\0\0\0\0\7learner{"sv, Codec::Xgboost, encode_xgboost, 2 << 20},
    Library{"tree\nversion="sv, Codec::Lightgbm, encode_lightgbm, 1 << 20},
};

std::optional<EncodedChunk> encode(const Library& library, std::span<const std::byte> chunk,
                                   Compression compression, Scratch& scratch) {
  // There is no harder try. Declining has slow zstd compared with the usual result.
  if (compression == Compression::Max) return std::nullopt;
  const std::optional<std::string> stored = library.encode(chunk);
  if (!stored || stored->size() > largest_worthwhile(chunk.size())) return std::nullopt;
  const auto room = scratch.take(chunk.size());
  if (chunk.size() < kSureToGain) {
    if (const auto size = zstd_compress(chunk, kFastZstd, room.first(stored->size())))
      return EncodedChunk{Codec::Zstd, room.first(*size)};
  }
  // Decoding is cheap beside encoding, and a mistake in either must not lose a model.
  try {
    decode_chunk(library.codec, as_bytes(*stored), room);
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
  if (as_text(room) != as_text(chunk)) return std::nullopt;
  std::ranges::copy(as_bytes(*stored), room.begin());
  return EncodedChunk{library.codec, room.first(stored->size())};
}

}  // namespace

std::vector<Claim> claim_boosters(const Graph& graph, const std::vector<NodeId>& buffers) {
  std::vector<Claim> claims;
  for (const NodeId id : buffers) {
    if (!has_text(graph.kind(id)) || graph.buffer(id)->size() < kSmallestBlob) continue;
    std::array<std::byte, 32> start{};
    graph.buffer(id)->read(0, start);
    for (const Library& library : kLibraries) {
      if (!as_text(start).starts_with(library.start)) continue;
      claims.push_back({{id}, std::bind_front(encode, library), library.chunk_size});
    }
  }
  return claims;
}

}  // namespace firkin
