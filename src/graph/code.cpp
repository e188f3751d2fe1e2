#include "firkin/code.h"

namespace firkin {

NodeId add_opaque_code(Graph& graph, std::string_view module, std::string_view name) {
  return graph.add_node(Kind::Code,
                        {graph.add_str(module), graph.add_str(name), kNone, kNone, kNone, kNone},
                        static_cast<std::uint8_t>(CodeNode::Form::Opaque));
}

std::vector<bool> find_exposed(const Graph& graph) {
  std::vector<bool> exposed(graph.size());
  std::vector<NodeId> pending{graph.root()};
  exposed[graph.root()] = true;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (graph.kind(id) == Kind::Code) continue;
    for (const NodeId child : graph.children(id)) {
      if (exposed[child]) continue;
      exposed[child] = true;
      if (has_children(graph.kind(child))) pending.push_back(child);
    }
  }
  return exposed;
}

}  // namespace firkin
