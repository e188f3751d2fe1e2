#pragma once
#include <unordered_map>
#include <vector>

#include "policy/catalog.h"

namespace firkin {

/// Ties the names in one graph to the catalog. Each is looked up here once, and the audit and the
/// builder both go by the result. Borrows the graph.
class Listing {
 public:
  /// `named` holds the reachable Global and Object nodes.
  Listing(const Graph& graph, const std::vector<NodeId>& named);

  /// The entry of a Global, or of an Object that is made the way its entry says. Else null.
  const Entry* entry(NodeId id) const {
    const auto found = entries_.find(id);
    return found != entries_.end() ? found->second : nullptr;
  }

  /// Whether `id` is a Global, Object or Code that loads only by the caller's trust.
  bool is_foreign(NodeId id) const {
    const Kind kind = graph_.kind(id);
    return (kind == Kind::Global || kind >= Kind::Object) && entry(id) == nullptr;
  }

  /// Whether `id` is plain data all the way down: no listed function, class or model is inside.
  /// What is foreign counts as data, since it is judged under its own name.
  bool is_data(NodeId id);

 private:
  bool is_active(NodeId id) const;
  bool is_extension_dtype(NodeId id) const;
  void find_active_holders();
  template <class Visit>
  void for_each_held(NodeId id, Visit visit) const;

  const Graph& graph_;
  std::unordered_map<NodeId, const Entry*> entries_;
  std::vector<bool> holds_active_;
};

}  // namespace firkin
