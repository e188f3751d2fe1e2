#include "graph/cycles.h"

#include <algorithm>

#include "firkin/code.h"
#include "firkin/nodes.h"

namespace firkin {
namespace {

/// Tarjan's strongly connected components, without recursion.
template <class Edges>
std::vector<std::uint32_t> components(const Graph& graph, Edges edges_of) {
  constexpr std::uint32_t kClosed = UINT32_MAX;
  struct Frame {
    NodeId id;
    std::uint32_t next;
    std::uint32_t order;
    bool loops;
  };
  std::vector<std::uint32_t> component(graph.size());
  std::vector<std::uint32_t> low(graph.size());
  std::vector<Frame> frames;
  std::vector<NodeId> open;
  std::uint32_t visited = 0;
  std::uint32_t found = 0;

  const auto enter = [&](NodeId id) {
    low[id] = ++visited;
    frames.push_back({id, 0, visited, false});
    open.push_back(id);
  };
  for (NodeId start = 0; start < graph.size(); ++start) {
    if (low[start] == 0 && has_children(graph.kind(start))) enter(start);
    while (!frames.empty()) {
      Frame& frame = frames.back();
      const auto edges = edges_of(frame.id);
      if (frame.next < edges.size()) {
        const NodeId child = edges[frame.next];
        if (has_children(graph.kind(child))) {
          if (low[child] == 0) {
            enter(child);
            continue;
          }
          frame.loops |= child == frame.id;
          low[frame.id] = std::min(low[frame.id], low[child]);
        }
        ++frame.next;
        continue;
      }
      if (low[frame.id] == frame.order) {
        const std::uint32_t number = frame.loops || open.back() != frame.id ? ++found : 0;
        for (bool last = false; !last; open.pop_back()) {
          last = open.back() == frame.id;
          component[open.back()] = number;
          low[open.back()] = kClosed;
        }
      }
      frames.pop_back();
    }
  }
  return component;
}

}  // namespace

std::span<const NodeId> prerequisites(const Graph& graph, NodeId id) {
  switch (graph.kind(id)) {
    case Kind::List:
    case Kind::Set:
    case Kind::Dict:
      return {};
    case Kind::ObjectArray:
      return graph.children(id).first(ArrayNode::kFirstItem);
    case Kind::Object:
      return graph.children(id).first(ObjectNode::kItems);
    case Kind::Code:
      return graph.children(id).first(CodeNode::kMembers);
    default:
      return graph.children(id);
  }
}

std::vector<std::uint32_t> find_cycles(const Graph& graph) {
  return components(graph, [&](NodeId id) { return graph.children(id); });
}

std::vector<std::uint32_t> find_data_cycles(const Graph& graph) {
  return components(
      graph, [&](NodeId id) { return graph.children(graph.kind(id) == Kind::Code ? kNone : id); });
}

std::optional<NodeId> find_unbuildable_cycle(const Graph& graph) {
  const auto cycle = components(graph, [&](NodeId id) { return prerequisites(graph, id); });
  const auto found = std::ranges::find_if(cycle, [](std::uint32_t number) { return number != 0; });
  if (found == cycle.end()) return std::nullopt;
  return static_cast<NodeId>(found - cycle.begin());
}

}  // namespace firkin
