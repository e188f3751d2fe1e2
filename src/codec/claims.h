#pragma once
#include <vector>

#include "codec/codec.h"
#include "firkin/graph.h"

namespace firkin {

/// Buffers that a codec which understands a model wants to see together. They become one section
/// of one chunk, in which each starts at the next multiple of 64 bytes, with zeros between.
struct Claim {
  std::vector<NodeId> buffers;  ///< In file order. None is empty, and none is claimed twice.
  ChunkEncoder encoder;
};

/// The claims of all such codecs. `buffers` are the nodes that are kept in buffers, in file order.
std::vector<Claim> find_claims(const Graph& graph, const std::vector<NodeId>& buffers);

}  // namespace firkin
