#include "report/literal.h"

#include <fmt/core.h>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/describe.h"
#include "graph/text.h"

namespace firkin {
namespace {

constexpr int kMaxDepth = 8;

class Writer {
 public:
  Writer(const Graph& graph, std::size_t room) : graph_(graph), room_(room) {}

  void value(NodeId id, int depth) {
    const Kind kind = graph_.kind(id);
    if (depth > kMaxDepth || text.size() >= room_) {
      text += "...";
    } else if (kind == Kind::Str || kind == Kind::Bytes) {
      text.append(kind == Kind::Bytes ? "b" : "").append(quoted(graph_.text(id), room_));
    } else if (kind >= Kind::List && kind <= Kind::Dict) {
      container(id, depth);
    } else if (kind == Kind::Global) {
      const GlobalNode global(graph_, id);
      text += printable(global.module == "builtins" ? std::string(global.name) : global.dotted());
    } else if (kind == Kind::Code) {
      const CodeNode code(graph_, id);
      text += printable(code.name.empty() ? code.module : code.name);
    } else if (kind == Kind::Object) {
      object(ObjectNode(graph_, id), depth);
    } else if (kind <= Kind::Float || kind == Kind::Scalar) {
      text += describe(graph_, id);
    } else {
      text += "<" + describe(graph_, id) + ">";
    }
  }

  std::string text;

 private:
  void container(NodeId id, int depth) {
    const Kind kind = graph_.kind(id);
    const auto children = graph_.children(id);
    if (kind == Kind::FrozenSet || (kind == Kind::Set && children.empty()))
      text += kind == Kind::Set ? "set(" : "frozenset(";
    text += kind == Kind::List ? "[" : kind == Kind::Tuple ? "(" : "{";
    sequence(children, kind == Kind::Dict ? ": " : nullptr, depth);
    if (kind == Kind::Tuple && children.size() == 1) text += ',';
    text += kind == Kind::List ? "]" : kind == Kind::Tuple ? ")" : "}";
    if (kind == Kind::FrozenSet || (kind == Kind::Set && children.empty())) text += ')';
  }

  void object(const ObjectNode& node, int depth) {
    if (node.how == How::Method && node.via != kNone) {
      value(graph_.child(node.args, 0), depth + 1);
      text += "." + printable(graph_.text(node.via));
      return;
    }
    value(node.callee, depth + 1);
    text += '(';
    const bool attributes = graph_.kind(node.state) == Kind::Dict;
    sequence(graph_.children(node.args), nullptr, depth);
    sequence(graph_.children(node.keywords), "=", depth);
    sequence(graph_.children(node.items), nullptr, depth);
    sequence(graph_.children(node.entries), ": ", depth);
    if (attributes) sequence(graph_.children(node.state), "=", depth);
    for (const NodeId part : {attributes ? kNone : node.state, node.setter}) {
      if (part != kNone) sequence({&part, 1}, nullptr, depth);
    }
    text += ')';
  }

  /// With a `link`, names and values alternate.
  void sequence(std::span<const NodeId> items, const char* link, int depth) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (std::string_view("([{").find(text.back()) == std::string_view::npos) text += ", ";
      if (text.size() >= room_) {
        text += "...";
        return;
      }
      if (link != nullptr) {
        const NodeId key = items[i++];
        if (*link == '=' && graph_.kind(key) == Kind::Str) {
          text += printable(graph_.text(key));
        } else {
          value(key, depth + 1);
        }
        text += link;
      }
      value(items[i], depth + 1);
    }
  }

  const Graph& graph_;
  std::size_t room_;
};

}  // namespace

std::string literal(const Graph& graph, NodeId id, std::size_t room) {
  Writer writer(graph, room);
  writer.value(id, 0);
  return std::move(writer.text);
}

}  // namespace firkin
