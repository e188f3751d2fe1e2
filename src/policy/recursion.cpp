#include "policy/recursion.h"

#include <algorithm>

namespace firkin {
namespace {

struct Measure {
  std::uint64_t depth = 0;
  std::uint64_t size = 1;
};

/// Measures the tree that unfolds from a node, through the children that `follow` lists. A cycle
/// is followed once round.
template <class Follow>
class Measurer {
 public:
  Measurer(const Graph& graph, Follow follow) : graph_(graph), follow_(std::move(follow)) {}

  Measure measure(NodeId start) {
    enter(start);
    while (!open_.empty()) {
      Frame& frame = open_.back();
      if (frame.next == frame.children.size()) {
        known_[frame.id] = frame.measure;
        open_.pop_back();
        continue;
      }
      const NodeId child = frame.children[frame.next];
      if (enter(child)) continue;
      const Measure part = result(child);
      frame.measure.depth = std::max(frame.measure.depth, part.depth + 1);
      frame.measure.size = std::min(frame.measure.size + part.size, kHuge);
      ++frame.next;
    }
    return result(start);
  }

 private:
  static constexpr std::uint64_t kHuge = std::uint64_t{1} << 62;

  struct Frame {
    NodeId id;
    std::vector<NodeId> children;
    std::size_t next = 0;
    Measure measure{};
  };

  bool enter(NodeId id) {
    if (!has_children(graph_.kind(id)) || !known_.try_emplace(id).second) return false;
    open_.push_back({id, follow_(id)});
    return true;
  }

  Measure result(NodeId id) const {
    // Python keeps the hash of a string, but not of an integer.
    if (graph_.kind(id) == Kind::BigInt) return {0, graph_.text_size(id) / 8};
    return has_children(graph_.kind(id)) ? known_.at(id) : Measure{};
  }

  const Graph& graph_;
  Follow follow_;
  std::unordered_map<NodeId, Measure> known_;
  std::vector<Frame> open_;
};

std::vector<NodeId> gather(const Graph& graph, std::initializer_list<NodeId> holders) {
  std::vector<NodeId> all;
  for (const NodeId holder : holders) {
    const auto children = graph.children(holder);
    all.insert(all.end(), children.begin(), children.end());
  }
  return all;
}

}  // namespace

void check_keys(const Graph& graph, const std::vector<NodeId>& containers, const Limits& limits) {
  Measurer measurer(graph, [&](NodeId id) {
    if (graph.kind(id) == Kind::Object) {
      const ObjectNode object(graph, id);
      return gather(graph, {object.args, object.keywords});
    }
    const bool hashed_by_content =
        graph.kind(id) == Kind::Tuple || graph.kind(id) == Kind::FrozenSet;
    return gather(graph, {hashed_by_content ? id : kNone});
  });
  const auto is_simple = [&](NodeId id) {
    return !has_children(graph.kind(id)) && graph.kind(id) != Kind::BigInt;
  };

  std::uint64_t total = 0;
  for (const NodeId id : containers) {
    const Kind kind = graph.kind(id);
    const auto children = graph.children(kind == Kind::Object ? ObjectNode(graph, id).entries : id);
    const std::size_t step = kind == Kind::Set || kind == Kind::FrozenSet ? 1 : 2;
    for (std::size_t i = 0; i < children.size() && total <= limits.max_nodes; i += step) {
      const NodeId key = children[i];
      if (is_simple(key)) continue;
      const auto parts = graph.children(key);
      const Measure measure =
          graph.kind(key) == Kind::Tuple && std::ranges::all_of(parts, is_simple)
              ? Measure{1, parts.size() + 1}
              : measurer.measure(key);
      if (measure.depth > limits.max_nesting) {
        throw_over_limit("a key is nested too deeply", "max_nesting", limits.max_nesting);
      }
      if (measure.size > limits.max_key_size) {
        throw_over_limit("a key is too large to hash", "max_key_size", limits.max_key_size);
      }
      total += measure.size;
    }
  }
  if (total > limits.max_nodes) {
    throw_over_limit("the model's keys are too large to hash", "max_nodes", limits.max_nodes);
  }
}

void check_nesting(const Graph& graph, const Listing& listing, const std::vector<NodeId>& starts,
                   const Limits& limits) {
  Measurer measurer(graph, [&](NodeId id) {
    const Kind kind = graph.kind(id);
    std::vector<NodeId> held;
    if (kind == Kind::ObjectArray) {
      held = gather(graph, {id});
    } else if (kind == Kind::Array || kind == Kind::Scalar) {
      held = {graph.children(id).front(), graph.children(id).back()};
    } else if (kind == Kind::DType) {
      const DTypeNode dtype(graph, id);
      held = gather(graph, {dtype.slot(DTypeNode::kFields), dtype.slot(DTypeNode::kOptions)});
      held.push_back(dtype.slot(DTypeNode::kBase));
    } else if (kind == Kind::Object && listing.entry(id) != nullptr &&
               listing.entry(id)->frees_recursively) {
      const ObjectNode object(graph, id);
      held =
          gather(graph, {object.args, object.keywords, object.items, object.entries, object.state});
    }
    std::erase_if(held, [&](NodeId child) { return graph.kind(child) < Kind::DType; });
    return held;
  });
  for (const NodeId id : starts) {
    if (measurer.measure(id).depth > limits.max_nesting) {
      throw_over_limit("arrays, deques or the like are nested too deeply for Python to free them",
                       "max_nesting", limits.max_nesting);
    }
  }
}

}  // namespace firkin
