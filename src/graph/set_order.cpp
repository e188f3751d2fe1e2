#include "graph/set_order.h"

#include <xxhash.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace firkin {
namespace {

/// Digests a node's content down to a fixed depth, which also ends the walk round a cycle.
class Digester {
 public:
  explicit Digester(const Graph& graph) : graph_(graph) {}

  std::uint64_t digest(NodeId id, std::uint32_t depth = 0) {
    const Kind kind = graph_.kind(id);
    const auto seed = static_cast<std::uint64_t>(kind);
    if (has_text(kind))
      return XXH3_64bits_withSeed(graph_.text(id).data(), graph_.text_size(id), seed);
    if (kind == Kind::Int || kind == Kind::Float) return mix(seed, graph_.integer(id));
    if (!has_children(kind) || depth == kDepth) return seed;
    const std::uint64_t key = std::uint64_t{id} * kDepth + depth;
    if (const auto known = known_.find(key); known != known_.end()) return known->second;

    const bool unordered = kind == Kind::Set || kind == Kind::FrozenSet;
    std::uint64_t result = seed;
    for (const NodeId child : graph_.children(id)) {
      const auto part = static_cast<std::int64_t>(digest(child, depth + 1));
      result = unordered ? result + mix(0, part) : mix(result, part);
    }
    return known_[key] = result;
  }

 private:
  static constexpr std::uint32_t kDepth = 12;

  static std::uint64_t mix(std::uint64_t seed, std::int64_t value) {
    return XXH3_64bits_withSeed(&value, sizeof value, seed);
  }

  const Graph& graph_;
  std::unordered_map<std::uint64_t, std::uint64_t> known_;
};

}  // namespace

void sort_sets(Graph& graph, std::span<const NodeId> sets) {
  Digester digester(graph);
  // Integers and text take their natural order, which also compresses best.
  using Key = std::tuple<Kind, std::int64_t, std::string_view>;
  std::vector<std::pair<Key, NodeId>> elements;
  for (const NodeId set : sets) {
    elements.clear();
    for (const NodeId id : graph.children(set)) {
      const Kind kind = graph.kind(id);
      if (has_text(kind)) {
        elements.emplace_back(Key{kind, 0, graph.text(id)}, id);
      } else {
        const std::int64_t rank =
            has_children(kind) ? static_cast<std::int64_t>(digester.digest(id)) : graph.integer(id);
        elements.emplace_back(Key{kind, rank, {}}, id);
      }
    }
    std::ranges::sort(elements);
    for (std::size_t i = 0; i < elements.size(); ++i) graph.set_child(set, i, elements[i].second);
  }
}

}  // namespace firkin
