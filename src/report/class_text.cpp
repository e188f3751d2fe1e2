#include "report/class_text.h"

#include <fmt/format.h>

#include <map>

#include "firkin/nodes.h"
#include "graph/text.h"
#include "report/literal.h"

namespace firkin {
namespace {

/// The child at `index`, or None: what is stored need not have the shape that firkin gives it.
NodeId part(const Graph& graph, NodeId id, std::size_t index) {
  const auto children = graph.children(id);
  return index < children.size() ? children[index] : kNone;
}

std::string word(const Graph& graph, NodeId id) {
  return graph.kind(id) == Kind::Str ? printable(graph.text(id)) : literal(graph, id);
}

/// "name=value, ..." for each option that is not as `dataclass` and `field` have it by default.
std::string options(const Graph& graph, NodeId pairs) {
  static const std::map<std::string, NodeId> defaults{
      {"init", kTrue},    {"repr", kTrue},    {"eq", kTrue},           {"compare", kTrue},
      {"hash", kNone},    {"order", kFalse},  {"unsafe_hash", kFalse}, {"match_args", kTrue},
      {"frozen", kFalse}, {"kw_only", kFalse}};
  std::vector<std::string> given;
  for (std::size_t i = 0; i < graph.children(pairs).size(); i += 2) {
    const std::string name = word(graph, graph.child(pairs, i));
    const NodeId value = part(graph, pairs, i + 1);
    if (!defaults.contains(name) || defaults.at(name) != value)
      given.push_back(name + "=" + literal(graph, value));
  }
  return fmt::format("{}", fmt::join(given, ", "));
}

}  // namespace

std::string class_preamble(const Graph& graph, const CodeNode& cls) {
  std::string comments;
  std::string decorator;
  const auto recipe = graph.children(cls.recipe);
  for (std::size_t i = 0; i < recipe.size(); i += 2) {
    const std::string name = word(graph, recipe[i]);
    if (name == "dataclass") {
      decorator = fmt::format("@dataclasses.dataclass({})\n",
                              options(graph, part(graph, recipe[i + 1], 0)));
    } else if (name != "__bases__" && name != "__class__" && name != "order" && name != "enum" &&
               has_children(graph.kind(recipe[i + 1]))) {
      comments += fmt::format("# {}: {}\n", name, literal(graph, recipe[i + 1]));
    }
  }
  return comments + decorator;
}

std::vector<std::string> class_declarations(const Graph& graph, const CodeNode& cls,
                                            const std::vector<NodeId>& attributes) {
  std::vector<std::string> lines;
  std::vector<std::string> order;
  std::map<std::string, std::pair<std::string, std::string>> declared;
  const auto declaration = [&](NodeId name) -> auto& {
    const auto [found, added] = declared.try_emplace(word(graph, name));
    if (added) order.push_back(found->first);
    return found->second;
  };
  const NodeId members = part(graph, find_key(graph, cls.recipe, "enum").value_or(kNone), 0);
  for (const NodeId member : graph.children(members))
    declaration(part(graph, member, 0)).second = literal(graph, part(graph, member, 1));

  const NodeId hints = find_key(graph, cls.members, "__annotations__").value_or(kNone);
  const bool has_hints = graph.kind(hints) == Kind::Dict;
  for (std::size_t i = 0; has_hints && i < graph.children(hints).size(); i += 2)
    declaration(graph.child(hints, i)).first = literal(graph, graph.child(hints, i + 1));

  NodeId fields = kNone;
  for (std::size_t i = 0; i < attributes.size(); i += 2) {
    const NodeId value = attributes[i + 1];
    if (graph.is_text(attributes[i], "__doc__") && graph.kind(value) == Kind::Str) {
      lines.push_back(literal(graph, value));
    } else if (graph.is_text(attributes[i], "__dataclass_fields__")) {
      fields = value;
    } else if (value != hints || !has_hints) {
      declaration(attributes[i]).second = literal(graph, value);
    }
  }
  for (const NodeId field : graph.children(fields)) {
    std::string& value = declaration(part(graph, field, 0)).second;
    const std::string given = options(graph, part(graph, field, 2));
    if (!given.empty() && given != "default=" + value) value = "dataclasses.field(" + given + ")";
  }
  for (const std::string& name : order) {
    const auto& [hint, value] = declared.at(name);
    lines.push_back(fmt::format("{}{}{}{}{}", name, hint.empty() ? "" : ": ", hint,
                                value.empty() ? "" : " = ", value));
  }
  return lines;
}

}  // namespace firkin
