#include "migrate/subclasses.h"

#include "firkin/code.h"
#include "migrate/workshop.h"

namespace firkin::migration {
namespace {

bool is_interface(std::string_view name) {
  return name.starts_with("Base") || name.starts_with('_') || name.ends_with("Mixin");
}

}  // namespace

bool is_library_class(const Graph& graph, NodeId callee) {
  if (graph.kind(callee) != Kind::Global) return false;
  const std::string_view module = GlobalNode(graph, callee).module;
  return is_library_module(module) || is_compat_module(module);
}

std::string stored_base(const Graph& graph, NodeId code) {
  // No real class has this many ancestors, and a file's may form a cycle.
  constexpr std::size_t kMostClasses = 256;
  std::vector<NodeId> pending{code};
  for (std::size_t seen = 0; seen < kMostClasses && !pending.empty(); ++seen) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (graph.kind(id) == Kind::Global) {
      const GlobalNode base(graph, id);
      if (is_library_module(base.module) && !is_interface(base.name)) return std::string(base.name);
    }
    if (graph.kind(id) != Kind::Code) continue;
    const NodeId recipe = CodeNode(graph, id).recipe;
    if (graph.children(recipe).size() > kMostClasses) continue;
    const auto bases = graph.children(find_key(graph, recipe, "__bases__").value_or(kNone));
    if (bases.size() <= kMostClasses) pending.insert(pending.end(), bases.rbegin(), bases.rend());
  }
  return {};
}

}  // namespace firkin::migration
