#include "graph/paths.h"

#include <fmt/core.h>

#include <algorithm>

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

  void pairs(NodeId holder, bool attributes) {
    const auto parts = graph_.children(holder);
    for (std::uint32_t i = 0; i + 1 < parts.size(); i += 2) {
      const NodeId key = parts[i];
      const bool named = attributes && graph_.kind(key) == Kind::Str && !graph_.in_buffer(key);
      members.push_back({named ? Role::Attribute : Role::Value, key, i / 2, parts[i + 1]});
      if (has_children(graph_.kind(key))) members.push_back({Role::Key, kNone, i / 2, key});
    }
  }

  void object(const ObjectNode& node) {
    members.push_back({Role::Part, kNone, 0, node.callee});
    each(graph_.children(node.args), Role::Argument);
    pairs(node.keywords, true);
    each(graph_.children(node.items), Role::Index);
    pairs(node.entries, false);
    if (graph_.kind(node.state) == Kind::Dict) {
      pairs(node.state, true);
    } else if (is_dict_and_slots(node.state)) {
      for (const NodeId half : graph_.children(node.state)) pairs(half, true);
    } else if (node.state != kNone) {
      members.push_back({Role::State, kNone, 0, node.state});
    }
    if (node.setter != kNone) members.push_back({Role::Part, kNone, 0, node.setter});
  }

  std::vector<Member> members;

 private:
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
      found.each(graph.children(id), Role::Index);
      break;
    case Kind::Set:
    case Kind::FrozenSet:
      found.each(graph.children(id), Role::Key);
      break;
    case Kind::Dict:
      found.pairs(id, false);
      break;
    case Kind::ObjectArray:
      found.each(graph.children(id).first(1), Role::Part);
      found.each(ArrayNode(graph, id).items(), Role::Index);
      break;
    case Kind::Object:
      found.object(ObjectNode(graph, id));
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
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId holder = queue[next];
    for (const Member& member : members_of(graph, holder)) {
      if (link(holder, member)) queue.push_back(member.value);
    }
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
