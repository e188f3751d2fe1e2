#include "policy/listing.h"

#include <numeric>

namespace firkin {

Listing::Listing(const Graph& graph, const std::vector<NodeId>& named) : graph_(graph) {
  for (const NodeId id : named) {
    if (graph.kind(id) != Kind::Global) continue;
    const GlobalNode global(graph, id);
    if (const Entry* found = find_entry(global.module, global.name)) entries_[id] = found;
  }
  for (const NodeId id : named) {
    if (graph.kind(id) != Kind::Object) continue;
    const ObjectNode object(graph, id);
    const Entry* type = graph.kind(object.callee) == Kind::Global ? entry(object.callee) : nullptr;
    if (type != nullptr && type->how == object.how && object.setter == kNone &&
        (object.via == kNone ||
         (object.how == How::Adapted && graph.text(object.via) == type->via))) {
      entries_[id] = type;
    }
  }
}

bool Listing::is_data(NodeId id) {
  if (!has_children(graph_.kind(id))) return true;
  if (holds_active_.empty()) find_active_holders();
  return !holds_active_[id];
}

bool Listing::is_active(NodeId id) const {
  const Entry* listed = entry(id);
  if (listed == nullptr) return false;
  return !(graph_.kind(id) == Kind::Global ? listed->roles : listed->groups).contains("data");
}

/// Such as bfloat16, which holds the name of its scalar type and is plain data all the same.
bool Listing::is_extension_dtype(NodeId id) const {
  const NodeId options = DTypeNode(graph_, id).slot(DTypeNode::kOptions);
  if (graph_.kind(options) != Kind::Tuple) return false;
  const auto pair = graph_.children(options);
  if (pair.size() != 2 || !graph_.is_text(pair[0], "type")) return false;
  const Entry* type = graph_.kind(pair[1]) == Kind::Global ? entry(pair[1]) : nullptr;
  return type != nullptr && type->roles.contains("dtype");
}

template <class Visit>
void Listing::for_each_held(NodeId id, Visit visit) const {
  if (is_foreign(id)) return;
  auto children = graph_.children(id);
  if (graph_.kind(id) == Kind::Object) {
    // A name that is passed to the constructor, such as a defaultdict's factory, is vetted by the
    // entry's own pattern and does not make the object more than data.
    const ObjectNode object(graph_, id);
    for (const NodeId passed : {object.args, object.keywords}) {
      for (const NodeId child : graph_.children(passed)) {
        if (graph_.kind(child) != Kind::Global && has_children(graph_.kind(child))) visit(child);
      }
    }
    children = children.subspan(ObjectNode::kItems);
  } else if (graph_.kind(id) == Kind::DType && is_extension_dtype(id)) {
    children = children.first(DTypeNode::kOptions);
  }
  for (const NodeId child : children) {
    if (has_children(graph_.kind(child))) visit(child);
  }
}

/// Spreads from each active node to all that hold it, which takes linear time even with cycles.
void Listing::find_active_holders() {
  std::vector<std::size_t> first(graph_.size() + 1);
  for (NodeId id = 0; id < graph_.size(); ++id) {
    for_each_held(id, [&](NodeId child) { ++first[child]; });
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<NodeId> holders(first.back());
  for (NodeId id = 0; id < graph_.size(); ++id) {
    for_each_held(id, [&](NodeId child) { holders[--first[child]] = id; });
  }

  holds_active_.resize(graph_.size());
  std::vector<NodeId> pending;
  for (const auto& [id, listed] : entries_) {
    if (is_active(id)) pending.push_back(id);
  }
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (holds_active_[id]) continue;
    holds_active_[id] = true;
    pending.insert(pending.end(), holders.begin() + static_cast<std::ptrdiff_t>(first[id]),
                   holders.begin() + static_cast<std::ptrdiff_t>(first[id + 1]));
  }
}

}  // namespace firkin
