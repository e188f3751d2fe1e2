#pragma once
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "firkin/graph.h"
#include "firkin/limits.h"

// A graph is written depth first. Like things go to like streams, where they compress best.

namespace firkin {

enum Stream : std::uint8_t { kTags, kSizes, kReferences, kInts, kFloats, kText, kStreamCount };

/// A tag is a node's kind with these flags, or else kReferenceTag.
inline constexpr std::uint8_t kKindBits = 0x3f;
inline constexpr std::uint8_t kInBufferFlag = 0x40;
inline constexpr std::uint8_t kSharedFlag = 0x80;
inline constexpr std::uint8_t kReferenceTag = 0x3f;

struct EncodedGraph {
  std::array<std::string, kStreamCount> streams;
  /// The nodes that are kept in buffers, in the order in which the streams use them.
  std::vector<NodeId> buffers;
};

/// The result depends on what the root reaches, not on how the nodes are numbered. Throws
/// UnsavableError for a cycle that could never be built again.
EncodedGraph encode_graph(const Graph& graph);

/// Returns a well-formed graph from untrusted streams, which must use up `buffers` exactly.
Graph decode_graph(const std::array<std::span<const std::byte>, kStreamCount>& streams,
                   const std::vector<std::shared_ptr<Buffer>>& buffers, const Limits& limits);

}  // namespace firkin
