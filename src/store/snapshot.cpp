#include "firkin/snapshot.h"

#include <sys/mman.h>

#include <algorithm>

#include "format/workers.h"
#include "graph/pages.h"

namespace firkin {
namespace {

constexpr std::size_t kAlignment = 64;

std::size_t padded(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

struct Piece {
  const Buffer* source;
  std::size_t offset;
  std::span<std::byte> target;
};

void copy_node(const Graph& from, NodeId id, Graph& to) {
  const Kind kind = from.kind(id);
  if (kind == Kind::Int) {
    to.add_int(from.integer(id));
  } else if (kind == Kind::Float) {
    to.add_float(from.real(id));
  } else if (has_text(kind)) {
    to.add_text(kind, from.text(id));
  } else if (has_children(kind)) {
    to.add_node(kind, from.children(id), from.tag(id));
  } else {
    to.add_placeholder();
  }
}

}  // namespace

Graph Snapshots::take(const Graph& graph) {
  const std::vector<std::uint32_t> references = count_references(graph);
  std::size_t total = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (references[id] != 0 && graph.in_buffer(id)) total += padded(graph.buffer(id)->size());
  }
  const Memory room = room_for(total);

  // Each node is added in turn, and so keeps its id.
  Graph copy;
  copy.reserve(graph.size(), 0, 0);
  copy.set_root(graph.root());
  std::vector<Piece> pieces;
  std::size_t used = 0;
  for (NodeId id = kTrue + 1; id < graph.size(); ++id) {
    if (references[id] == 0) {
      copy.add_placeholder();
    } else if (graph.in_buffer(id)) {
      const Buffer& source = *graph.buffer(id);
      Memory place = room.slice(used, source.size());
      used += padded(source.size());
      for (std::size_t start = 0; start < source.size(); start += kHugePage) {
        const std::size_t size = std::min(kHugePage, source.size() - start);
        pieces.push_back({&source, start, place.bytes.subspan(start, size)});
      }
      copy.add_buffer(graph.kind(id), Buffer::over(std::move(place)));
    } else {
      copy_node(graph, id, copy);
    }
  }
  run_jobs(
      pieces.size(), threads_for(total, 0), pieces.size(),
      [&](std::size_t job) { pieces[job].source->read(pieces[job].offset, pieces[job].target); },
      [](std::size_t) {});
  return copy;
}

Memory Snapshots::room_for(std::size_t size) {
  const std::size_t held = kept_.bytes.size();
  if (kept_.owner.use_count() == 1 && size <= held && held / 2 <= size) return kept_;
  kept_ = {};  // First, so that the two are never held together.
  kept_ = Memory::allocate(size);
#ifdef MADV_WIPEONFORK
  // Data loaders fork often. Pages that a child shared would be copied again by the next snapshot.
  if (size >= kHugePage) madvise(kept_.bytes.data(), size, MADV_WIPEONFORK);
#endif
  return kept_;
}

}  // namespace firkin
