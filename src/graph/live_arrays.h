#pragma once
#include <optional>
#include <vector>

#include "firkin/graph.h"
#include "graph/strided.h"

namespace firkin {

/// An array in the caller's memory, to be described by the Array node `node`.
struct LiveArray {
  NodeId node = kNone;
  const std::byte* data = nullptr;  ///< The first element.
  Strided layout;
  std::int64_t alignment = 1;
  /// The bytes of each element that belong to no field. They are saved as zeros.
  std::vector<ByteRange> padding;
  /// How far past a multiple of 64 bytes the first element must load, if that matters.
  std::optional<std::int64_t> phase = std::nullopt;

  /// The addresses from the lowest byte to the highest.
  ByteRange addresses() const;
};

/// Sorts arrays into groups that must be stored together because some byte is in more than one of
/// them. Arrays that only interleave, as columns of one matrix do, are not grouped.
std::vector<std::vector<const LiveArray*>> group_by_shared_bytes(
    const std::vector<LiveArray>& arrays);

/// Sets the strides, offset and storage of `array`'s node.
void place_array(Graph& graph, NodeId array, const std::vector<std::int64_t>& strides,
                 std::int64_t offset, NodeId storage);

/// Gives each array's node its strides, offset and buffer. Arrays that share bytes share a buffer,
/// and no buffer holds a byte that none of them covers. Most buffers borrow the arrays' memory,
/// which must outlive the graph.
void attach_buffers(Graph& graph, const std::vector<LiveArray>& arrays);

}  // namespace firkin
