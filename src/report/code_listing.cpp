#include "firkin/code_listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/paths.h"
#include "graph/text.h"
#include "policy/digest.h"
#include "report/class_text.h"
#include "report/literal.h"

namespace firkin {
namespace {

using Form = CodeNode::Form;
constexpr std::string_view kIndent = "    ";

/// The Code nodes, each after those that it uses as far as cycles allow.
std::vector<NodeId> code_in_order(const Graph& graph) {
  std::vector<NodeId> order;
  std::vector<bool> seen(graph.size());
  seen[graph.root()] = true;
  for (std::vector<std::pair<NodeId, std::size_t>> open{{graph.root(), 0}}; !open.empty();) {
    const auto [id, next] = open.back();
    const auto children = graph.children(id);
    if (next == children.size()) {
      if (graph.kind(id) == Kind::Code) order.push_back(id);
      open.pop_back();
      continue;
    }
    ++open.back().second;
    if (!seen[children[next]]) open.emplace_back(children[next], 0);
    seen[children[next]] = true;
  }
  return order;
}

/// Each line made printable, and moved so that the first starts at `indent`.
std::string reindented(std::string_view source, std::string_view indent) {
  const std::string_view old = source.substr(0, source.find_first_not_of(" \t"));
  std::string text;
  while (!source.empty()) {
    std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(source.size(), line.size() + 1));
    if (!line.empty() && line.starts_with(old)) {
      line.remove_prefix(old.size());
      text += indent;
    }
    // Tabs are part of the source, and cannot steer a terminal.
    for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1)) {
      end = line.find('\t');
      text += printable(line.substr(0, end), SIZE_MAX);
      if (end != std::string_view::npos) text += line[end];
    }
    text += '\n';
  }
  return text;
}

class Lister {
 public:
  Lister(const Graph& graph, const Limits& limits, std::vector<NodeId> order)
      : graph_(graph),
        limits_(limits),
        order_(std::move(order)),
        exposed_(find_exposed(graph)),
        paths_(graph),
        digests_(graph, CodeDigests::Numbers::LeftOut, limits) {}

  CodeListing run() && {
    for (const NodeId id : order_) {
      const CodeNode code(graph_, id);
      for_each(code.form == Form::Class ? code.members : kNone, [&](auto name, NodeId value) {
        if (const auto method = method_in(id, name, value)) owner_.emplace(*method, id);
      });
    }
    for (const NodeId id : order_) {
      if (!owner_.contains(id)) write(id);
    }
    CodeListing listing;
    const std::string warning = hidden_calls();
    for (auto& [name, module] : modules_) {
      std::string& text = listing.modules[name];
      for (const std::string& line : module.imports) text += line;
      text += module.body;
      text.replace(0, text.find_first_not_of('\n'), warning);
    }
    return listing;
  }

 private:
  struct Module {
    std::set<std::string> imports;
    std::set<std::string> assignments;
    std::string body;
  };

  template <class Visit>
  void for_each(NodeId pairs, Visit visit) const {
    const auto children = graph_.children(pairs);
    for (std::size_t i = 0; i + 1 < children.size(); i += 2) {
      if (graph_.kind(children[i]) == Kind::Str) visit(graph_.text(children[i]), children[i + 1]);
    }
  }

  /// A digest also permits the calls that make the captured values, of which a long one is not
  /// shown in full. So that a reader misses none, they are all named first.
  std::string hidden_calls() const {
    const auto references = count_references(graph_);
    std::set<std::string> names;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_.kind(id) != Kind::Object || exposed_[id] || references[id] == 0) continue;
      const ObjectNode object(graph_, id);
      for (const NodeId called : {object.callee, object.setter}) {
        if (graph_.kind(called) == Kind::Global)
          names.insert(printable(GlobalNode(graph_, called).dotted()));
      }
    }
    if (names.empty()) return "";
    return fmt::format("# To make the values that this code captured, a load calls:\n#   {}\n",
                       fmt::join(names, "\n#   "));
  }

  /// The function behind a member that is a method as written, perhaps under one decorator.
  std::optional<NodeId> method_in(NodeId cls, std::string_view name, NodeId value) const {
    if (graph_.kind(value) == Kind::Object) {
      const ObjectNode object(graph_, value);
      const auto args = graph_.children(object.args);
      const auto others = std::ranges::count_if(args, [](NodeId arg) { return arg != kNone; });
      if (graph_.kind(object.callee) != Kind::Global || others != 1) return std::nullopt;
      value = args.front();
    }
    if (graph_.kind(value) != Kind::Code) return std::nullopt;
    const CodeNode code(graph_, value);
    const bool as_written = code.form == Form::Function &&
                            !graph_.text(code.source).starts_with("lambda") &&
                            code.name == fmt::format("{}.{}", CodeNode(graph_, cls).name, name);
    return as_written ? std::optional(value) : std::nullopt;
  }

  void write(NodeId id) {
    const CodeNode code(graph_, id);
    if (code.form == Form::Opaque) {
      modules_[std::string(code.module)].body +=
          fmt::format("\n\n# {} at {} is bytecode from cloudpickle or dill, with no source.\n",
                      printable(code.name), paths_.to(id));
    }
    // A function shows its own closure and globals.
    const bool shown_by_user =
        code.form == Form::Cell || (code.form == Form::Module && code.values == kNone);
    if (!code.is_stored() || (shown_by_user && !exposed_[id])) return;
    Module& module = modules_[std::string(code.module)];
    std::string text;
    if (code.is_function()) {
      text = function(id, "", module);
    } else if (code.form == Form::Class) {
      text = class_statement(id, module);
    } else {
      globals(code.values, module);
    }
    if (!text.empty() || exposed_[id]) module.body += "\n\n" + heading(id, "") + text;
    written_ += text.size();
    if (written_ / 4 > limits_.max_nodes)
      throw_over_limit("the model has too much code to list", "max_nodes", limits_.max_nodes);
  }

  std::string heading(NodeId id, std::string_view indent) {
    if (!exposed_[id]) return "";
    return fmt::format("{0}# {1}\n{0}# {2}\n", indent, paths_.to(id), digests_.text_of(id));
  }

  std::string class_statement(NodeId id, Module& module) {
    const CodeNode code(graph_, id);
    std::vector<NodeId> attributes;
    std::string methods;
    for (const NodeId pairs : {code.members, code.values}) {
      const auto parts = graph_.children(pairs);
      for (std::size_t i = 0; i < parts.size(); i += 2) {
        const NodeId value = parts[i + 1];
        const auto method = method_in(id, graph_.text(parts[i]), value);
        if (!method || !owner_.contains(*method) || owner_.at(*method) != id) {
          attributes.insert(attributes.end(), {parts[i], value});
          continue;
        }
        methods += "\n" + heading(*method, kIndent);
        if (*method != value)
          methods +=
              fmt::format("{}@{}\n", kIndent, mention(ObjectNode(graph_, value).callee, module));
        methods += function(*method, kIndent, module);
      }
    }
    std::string body;
    for (const std::string& line : class_declarations(graph_, code, attributes))
      body += fmt::format("{}{}\n", kIndent, line);
    if (body.empty()) body = methods.empty() ? "    pass\n" : std::exchange(methods, "").substr(1);
    if (find_key(graph_, code.recipe, "dataclass")) module.imports.insert("import dataclasses\n");
    return fmt::format("{}class {}{}:\n{}{}", class_preamble(graph_, code),
                       printable(code.name.substr(code.name.rfind('.') + 1)),
                       bases_of(code, module), body, methods);
  }

  std::string bases_of(const CodeNode& code, Module& module) const {
    std::vector<std::string> bases;
    for (const NodeId base :
         graph_.children(find_key(graph_, code.recipe, "__bases__").value_or(kNone)))
      bases.push_back(mention(base, module));
    std::erase(bases, "object");
    const NodeId metaclass = find_key(graph_, code.recipe, "__class__").value_or(kNone);
    const std::string name = literal(graph_, metaclass);
    if (name != "type" && name != "enum.EnumMeta")
      bases.push_back("metaclass=" + mention(metaclass, module));
    return bases.empty() ? "" : fmt::format("({})", fmt::join(bases, ", "));
  }

  /// An object that the model also holds is for `inspect` to show.
  std::string captured(NodeId value) const {
    const bool in_model = exposed_[value] && graph_.kind(value) == Kind::Object;
    return in_model ? "<" + paths_.to(value) + ">" : literal(graph_, value);
  }

  std::string function(NodeId id, std::string_view indent, Module& module) {
    const CodeNode code(graph_, id);
    globals(code.values, module);
    std::string text;
    for_each(find_key(graph_, code.recipe, "__closure__").value_or(kNone), [&](auto name,
                                                                               NodeId cell) {
      const NodeId held = graph_.kind(cell) == Kind::Code ? CodeNode(graph_, cell).values : kNone;
      for_each(held, [&](auto, NodeId value) {
        text += fmt::format("{}# captured: {} = {}\n", indent, printable(name), captured(value));
      });
    });
    if (const auto fallback = find_key(graph_, code.recipe, "singledispatch"))
      text += fmt::format("{}# functools.singledispatch({})\n", indent, literal(graph_, *fallback));
    for_each(code.members, [&](std::string_view name, NodeId value) {
      if (name != "__annotations__")
        text += fmt::format("{}# {} = {}\n", indent, printable(name), literal(graph_, value));
    });
    if (code.form == Form::Function) return text + reindented(graph_.text(code.source), indent);
    return text +
           fmt::format("{}# {} has no source. It is {} of bytecode for {}.\n", indent,
                       printable(code.name), human_size(graph_.text_size(code.source)),
                       literal(graph_, find_key(graph_, code.recipe, "python").value_or(kNone)));
  }

  void globals(NodeId values, Module& module) {
    for_each(values, [&](std::string_view name, NodeId value) {
      if (auto line = import_of(name, value, module)) {
        if (!line->empty()) module.imports.insert(std::move(*line));
        return;
      }
      const std::string line = fmt::format("{} = {}\n", printable(name), captured(value));
      if (!module.assignments.insert(line).second) return;
      module.body += (module.body.ends_with(last_assignment_) ? "" : "\n\n") + line;
      last_assignment_ = line;
    });
  }

  /// The statement that gives `name` this value; empty if its own definition does.
  std::optional<std::string> import_of(std::string_view name, NodeId value,
                                       const Module& user) const {
    const Kind kind = graph_.kind(value);
    if (kind != Kind::Global && kind != Kind::Code) return std::nullopt;
    const std::string_view home = graph_.text(graph_.child(value, 0));
    const std::string_view own = graph_.text(graph_.child(value, 1));
    if (name.starts_with(CodeNode::kImportPrefix)) return "";
    const auto listed = modules_.find(std::string(home));
    const bool same_module = listed != modules_.end() && &listed->second == &user;
    if (kind == Kind::Code && (same_module || !CodeNode(graph_, value).importable))
      return own == name ? std::optional<std::string>("") : std::nullopt;
    const std::string alias = name == (own.empty() ? home : own) ? "" : " as " + printable(name);
    if (own.empty()) return fmt::format("import {}{}\n", printable(home), alias);
    return fmt::format("from {} import {}{}\n", printable(home), printable(own), alias);
  }

  std::string mention(NodeId id, Module& module) const {
    if (graph_.kind(id) == Kind::Global && GlobalNode(graph_, id).module != "builtins")
      module.imports.insert(fmt::format("import {}\n", printable(GlobalNode(graph_, id).module)));
    return literal(graph_, id);
  }

  const Graph& graph_;
  const Limits& limits_;
  std::vector<NodeId> order_;
  std::vector<bool> exposed_;
  Paths paths_;
  CodeDigests digests_;
  std::map<NodeId, NodeId> owner_;
  std::map<std::string, Module> modules_;
  std::string last_assignment_ = "#";
  std::uint64_t written_ = 0;
};

}  // namespace

CodeListing list_code(const Graph& graph, const Limits& limits) {
  bool any = false;
  for (NodeId id = 0; id < graph.size() && !any; ++id) any = graph.kind(id) == Kind::Code;
  return any ? Lister(graph, limits, code_in_order(graph)).run() : CodeListing{};
}

std::string CodeListing::text() const {
  std::string all;
  for (const auto& [name, body] : modules)
    all += fmt::format("{}# ---- module {} ----\n{}", all.empty() ? "" : "\n\n", printable(name),
                       body);
  return all;
}

}  // namespace firkin
