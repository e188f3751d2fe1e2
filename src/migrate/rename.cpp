#include "migrate/rename.h"

#include <fmt/core.h>

#include <algorithm>

#include "firkin/code.h"
#include "firkin/error.h"
#include "firkin/nodes.h"
#include "graph/text.h"

namespace firkin {
namespace {

struct Name {
  std::string module;
  std::string name;
};

/// `target` takes the place of the first `matched` bytes of the dotted name.
Name renamed(const GlobalNode& global, std::size_t matched, const std::string& target) {
  const std::size_t colon = target.find(':');
  if (matched <= global.module.size()) {
    return {target + std::string(global.module.substr(matched)), std::string(global.name)};
  }
  const std::size_t split = colon != target.npos ? colon : target.rfind('.');
  if (split == target.npos) return {"", target};
  return {target.substr(0, split), target.substr(split + 1) + global.dotted().substr(matched)};
}

/// Whether this is a class or function that an import could find. Code starts as a Global does.
bool is_named(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Code) return graph.kind(id) == Kind::Global;
  const CodeNode code(graph, id);
  return !code.name.empty() && is_importable_name(code.dotted());
}

void rename_global(Graph& graph, NodeId id, const Renames& renames) {
  const GlobalNode global(graph, id);
  const std::string dotted = global.dotted();
  for (std::size_t end = dotted.size(); end != dotted.npos && end > 0;
       end = dotted.rfind('.', end - 1)) {
    const auto found = renames.find(std::string_view(dotted).substr(0, end));
    if (found == renames.end()) continue;
    const auto [module, name] = renamed(global, end, found->second);
    if (module.size() + name.size() >= Graph::kLongText ||
        !is_importable_name(fmt::format("{}.{}", module, name))) {
      throw IncompatibleError(fmt::format(
          "cannot rename {}: mapping {} to {} gives no name that Python could import. Map a module "
          "to a module, and a class or function to one with its module, such as 'pkg.models.Net'.",
          quoted(dotted), quoted(found->first), quoted(found->second)));
    }
    // Stored code gives way to what the caller says is now in its place.
    graph.define(id, Kind::Global, 2);
    graph.set_child(id, 0, graph.add_str(module));
    graph.set_child(id, 1, graph.add_str(name));
    return;
  }
}

}  // namespace

void rename(Graph& graph, const Renames& renames) {
  if (renames.empty()) return;
  for (NodeId id = 0, count = static_cast<NodeId>(graph.size()); id < count; ++id) {
    if (is_named(graph, id)) rename_global(graph, id, renames);
  }
}

}  // namespace firkin
