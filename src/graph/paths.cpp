#include "graph/paths.h"

#include <fmt/core.h>

#include <algorithm>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/describe.h"
#include "graph/text.h"

namespace firkin {
namespace {

using Role = Member::Role;

class Collector {
 public:
  explicit Collector(const Graph& graph) : graph_(graph) {}

  void each(std::span<const NodeId> values, Role role) {
    for (std::uint32_t i = 0; i < values.size(); ++i)
      members.push_back({role, kNone, i, values[i]});
  }

  void items(NodeId holder, std::uint32_t first = 0) {
    const auto parts = graph_.children(holder);
    for (std::uint32_t i = first; i < parts.size(); ++i)
      members.push_back({Role::Index, kNone, i - first, parts[i], holder, i});
  }

  void pairs(NodeId holder, Role role, bool essential = false) {
    const auto parts = graph_.children(holder);
    for (std::uint32_t i = 0; i + 1 < parts.size(); i += 2) {
      const NodeId key = parts[i];
      const bool named = graph_.kind(key) == Kind::Str && !graph_.in_buffer(key);
      members.push_back({named ? role : Role::Value, key, i / 2, parts[i + 1],
                         essential ? kNone : holder, i + 1});
      if (has_children(graph_.kind(key))) members.push_back({Role::Key, kNone, i / 2, key});
    }
  }

  void object(const ObjectNode& node) {
    const bool stored_class = graph_.kind(node.callee) == Kind::Code && node.how != How::Method &&
                              CodeNode(graph_, node.callee).form == CodeNode::Form::Class;
    members.push_back({stored_class ? Role::Class : Role::Part, kNone, 0, node.callee});
    each(graph_.children(node.args), node.how == How::Method ? Role::Self : Role::Argument);
    if (const auto container = wrapped_container(node)) {
      graph_.kind(*container) == Kind::Dict ? pairs(*container, Role::Value) : items(*container);
    } else {
      pairs(node.keywords, Role::Attribute, true);
    }
    items(node.items);
    pairs(node.entries, Role::Value);
    if (graph_.kind(node.state) == Kind::Dict) {
      pairs(node.state, Role::Attribute, node.how == How::Adapted);
    } else if (is_dict_and_slots(node.state)) {
      for (const NodeId half : graph_.children(node.state)) pairs(half, Role::Attribute);
    } else if (node.state != kNone) {
      members.push_back({Role::State, kNone, 0, node.state});
    }
    if (node.setter != kNone) members.push_back({Role::Part, kNone, 0, node.setter});
  }

  void code(const CodeNode& node) {
    const auto recipe = graph_.children(node.recipe);
    for (std::uint32_t i = 0; i < recipe.size(); i += 2) {
      if (node.is_function() && graph_.is_text(recipe[i], "__closure__")) {
        pairs(recipe[i + 1], Role::Variable, true);
      } else {
        const bool named = is_special_name(graph_.text(recipe[i]));
        members.push_back({named ? Role::Attribute : Role::Part, recipe[i], i / 2, recipe[i + 1]});
      }
    }
    pairs(node.members, Role::Attribute);
    pairs(node.values, node.is_function()                  ? Role::Global
                       : node.form == CodeNode::Form::Cell ? Role::Part
                                                           : Role::Attribute);
  }

  std::vector<Member> members;

 private:
  /// A proxy for a list, tuple or dict is indexed as that is.
  std::optional<NodeId> wrapped_container(const ObjectNode& node) const {
    const auto fields = graph_.children(node.keywords);
    if (fields.size() != 2 || !graph_.is_text(fields[0], "__wrapped__")) return std::nullopt;
    const Kind kind = graph_.kind(fields[1]);
    const bool is_container = kind == Kind::List || kind == Kind::Tuple || kind == Kind::Dict;
    return is_container ? std::optional(fields[1]) : std::nullopt;
  }

  bool is_dict_and_slots(NodeId state) const {
    const auto halves = graph_.children(state);
    return graph_.kind(state) == Kind::Tuple && halves.size() == 2 &&
           (halves[0] == kNone || graph_.kind(halves[0]) == Kind::Dict) &&
           graph_.kind(halves[1]) == Kind::Dict;
  }

  const Graph& graph_;
};

}  // namespace

std::string Member::step(const Graph& graph) const {
  switch (role) {
    case Role::Index:
      return fmt::format("[{}]", position);
    case Role::Value:
      if (has_children(graph.kind(key)) && graph.kind(key) != Kind::Scalar) {
        return fmt::format("<value {}>", position);
      }
      return fmt::format("[{}]", describe(graph, key));
    case Role::Attribute:
      if (is_identifier(graph.text(key))) return "." + printable(graph.text(key));
      return fmt::format(".__dict__[{}]", quoted(graph.text(key)));
    case Role::Key:
      return fmt::format("<key {}>", position);
    case Role::Argument:
      return fmt::format("<argument {}>", position);
    case Role::State:
      return "<state>";
    case Role::Self:
      return ".__self__";
    case Role::Class:
      return ".__class__";
    case Role::Variable:
      return fmt::format(".__closure__[{}]", quoted(graph.text(key)));
    case Role::Global:
      return fmt::format(".__globals__[{}]", quoted(graph.text(key)));
    case Role::Part:
      break;
  }
  return "";
}

std::vector<Member> members_of(const Graph& graph, NodeId id) {
  Collector found(graph);
  switch (graph.kind(id)) {
    case Kind::List:
    case Kind::Tuple:
      found.items(id);
      break;
    case Kind::Set:
    case Kind::FrozenSet:
      found.each(graph.children(id), Role::Key);
      break;
    case Kind::Dict:
      found.pairs(id, Role::Value);
      break;
    case Kind::ObjectArray:
      found.each(graph.children(id).first(1), Role::Part);
      if (ArrayNode(graph, id).dtype().letter() == 'O') {
        found.items(id, ArrayNode::kFirstItem);
      } else {
        found.each(ArrayNode(graph, id).items(), Role::Index);
      }
      break;
    case Kind::Object:
      found.object(ObjectNode(graph, id));
      break;
    case Kind::Code:
      found.code(CodeNode(graph, id));
      break;
    default:
      found.each(graph.children(id), Role::Part);
  }
  return std::move(found.members);
}

Paths::Paths(const Graph& graph) : graph_(graph), links_(graph.size()) {
  std::vector<NodeId> queue{graph.root()};
  const auto link = [&](NodeId holder, const Member& member) {
    if (links_[member.value].holder != kNone || member.value == graph.root()) return false;
    links_[member.value] = {holder, member};
    return true;
  };
  // A path through the model's data says more than a shorter one through its code.
  std::vector<NodeId> code;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId holder = queue[next];
    for (const Member& member : members_of(graph, holder)) {
      if (!link(holder, member)) continue;
      (graph.kind(member.value) == Kind::Code ? code : queue).push_back(member.value);
    }
    if (next + 1 < queue.size()) continue;
    queue.insert(queue.end(), code.begin(), code.end());
    code.clear();
  }
  // What only carries an object's members stands at the object's own path.
  for (const NodeId holder : queue) {
    for (const NodeId child : graph.children(holder)) link(holder, {Role::Part, kNone, 0, child});
  }
}

std::string Paths::to(NodeId id) const {
  constexpr std::size_t kShownAtEachEnd = 12;
  std::vector<const Member*> steps;
  for (; links_[id].holder != kNone; id = links_[id].holder) steps.push_back(&links_[id].member);
  std::ranges::reverse(steps);

  std::string path = "model";
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i == kShownAtEachEnd && steps.size() > 3 * kShownAtEachEnd) {
      i = steps.size() - kShownAtEachEnd;
      path += fmt::format("<{} more steps>", i - kShownAtEachEnd);
    }
    path += steps[i]->step(graph_);
  }
  return path;
}

}  // namespace firkin
