#pragma once
#include <vector>

#include "codec/codec.h"
#include "firkin/graph.h"

namespace firkin {

/// For a chunk made of independent pieces, such as trees.
struct Pieces {
  std::size_t buffers_each = 1;
  /// The encoder for a chunk of only the pieces with these numbers. Empty if there are no pieces.
  std::function<ChunkEncoder(const std::vector<std::size_t>&)> encoder_for;
};

/// Buffers that a codec which understands a model wants to see together. They become one section,
/// in which each starts at the next multiple of 64 bytes, with zeros between.
struct Claim {
  std::vector<NodeId> buffers;  ///< In file order. None is empty, and none is claimed twice.
  ChunkEncoder encoder;
  /// A longer section is cut into the fewest equal chunks that are no larger than this.
  std::uint64_t chunk_size = UINT64_MAX;
  Pieces pieces = {};
};

/// The claims of all such codecs. `buffers` are the nodes that are kept in buffers, in file order.
std::vector<Claim> find_claims(const Graph& graph, const std::vector<NodeId>& buffers);

}  // namespace firkin
