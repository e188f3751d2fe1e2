#include "graph/uncovered.h"

#include <map>

#include "firkin/nodes.h"
#include "graph/live_arrays.h"

namespace firkin {
namespace {

Strided layout_of(const ArrayNode& array) {
  return {array.shape(), array.strides(), static_cast<std::int64_t>(array.dtype().item_size())};
}

/// Whether some bytes may be unused, and the views are few enough to be walked. A small file could
/// otherwise ask for a walk without end.
bool is_worth_trimming(const Graph& graph, const std::vector<NodeId>& arrays, std::int64_t size) {
  constexpr std::int64_t kMostPasses = 16;
  std::vector<ByteRange> solid;
  std::int64_t effort = kMostPasses * size;
  for (const NodeId id : arrays) {
    const ArrayNode array(graph, id);
    const Strided layout = layout_of(array);
    if (array.dtype().is_structured() || layout.count() == 0 || layout.item_size == 0) return false;
    effort -= layout.in_memory_order().count() * layout.item_size;
    if (effort < 0) return false;
    const auto offset = static_cast<std::int64_t>(array.offset());
    const ByteRange extent = layout.extent().value_or(ByteRange{});
    if (layout.is_dense()) solid.push_back({offset + extent.begin, offset + extent.end});
  }
  std::ranges::sort(solid);
  std::int64_t covered = 0;
  for (const ByteRange& range : solid) {
    if (range.begin <= covered) covered = std::max(covered, range.end);
  }
  return covered < size;
}

}  // namespace

void drop_uncovered_bytes(Graph& graph) {
  constexpr std::uint64_t kLine = 64;
  std::map<NodeId, std::vector<NodeId>> views;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) != Kind::Array) continue;
    const NodeId storage = graph.child(id, ArrayNode::kStorage);
    if (graph.kind(storage) == Kind::Buffer) views[storage].push_back(id);
  }
  for (const auto& [storage, arrays] : views) {
    const Buffer& buffer = *graph.buffer(storage);
    if (!is_worth_trimming(graph, arrays, static_cast<std::int64_t>(buffer.size()))) continue;
    // The new buffers borrow this memory, which the old one keeps for as long as the graph lasts.
    const std::byte* first = buffer.memory().bytes.data();
    std::vector<LiveArray> live;
    for (const NodeId id : arrays) {
      const ArrayNode array(graph, id);
      const auto phase = static_cast<std::int64_t>(array.offset() % kLine);
      live.push_back({id, first + array.offset(), layout_of(array), 1, {}, phase});
    }
    attach_buffers(graph, live);
  }
}

}  // namespace firkin
