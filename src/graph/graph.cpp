#include "firkin/graph.h"

#include <algorithm>

#include "firkin/error.h"
#include "graph/byte_io.h"
#include "graph/pages.h"

namespace firkin {

Graph::Graph() : nodes_{{Kind::None}, {Kind::False}, {Kind::True}} {}

void Graph::reserve(std::size_t nodes, std::size_t edges, std::size_t text) {
  reserve_large(nodes_, nodes_.size() + nodes);
  reserve_large(edges_, edges_.size() + edges);
  text_.reserve(text_.size() + text);
}

NodeId Graph::add_text(Kind kind, std::string_view text) {
  if (text.size() >= kLongText) {
    return add_buffer(kind, Buffer::over(Memory::copy_of(as_bytes(text))));
  }
  const std::size_t start = text_.size();
  text_.append(text);
  return add({kind, 0, false, static_cast<std::uint32_t>(text.size()), start});
}

NodeId Graph::add_buffer(Kind kind, std::shared_ptr<Buffer> buffer) {
  buffers_.push_back(std::move(buffer));
  return add({kind, 0, true, 0, buffers_.size() - 1});
}

NodeId Graph::add_node(Kind kind, std::span<const NodeId> children, std::uint8_t tag) {
  const NodeId id = add_placeholder();
  define(id, kind, children.size(), tag);
  std::ranges::copy(children, edges_.end() - static_cast<std::ptrdiff_t>(children.size()));
  return id;
}

void Graph::define(NodeId id, Kind kind, std::size_t count, std::uint8_t tag) {
  if (count > UINT32_MAX) throw_too_large();
  nodes_[id] = {kind, tag, false, static_cast<std::uint32_t>(count), edges_.size()};
  edges_.resize(edges_.size() + count, kNone);
}

void Graph::throw_too_large() {
  throw LimitError(
      "the model has more than 4 billion separate values. Keep bulk data in numpy arrays.");
}

std::string_view Graph::buffered_text(NodeId id) const {
  return as_text(buffer(id)->stable_memory().bytes);
}

std::vector<std::uint32_t> count_references(const Graph& graph) {
  std::vector<std::uint32_t> counts;
  reserve_large(counts, graph.size());
  counts.resize(graph.size());
  std::vector<NodeId> pending{graph.root()};
  counts[graph.root()] = 1;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    for (const NodeId child : graph.children(id)) {
      if (counts[child]++ == 0 && has_children(graph.kind(child))) pending.push_back(child);
    }
  }
  return counts;
}

}  // namespace firkin
