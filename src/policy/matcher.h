#pragma once
#include <map>

#include "policy/listing.h"

namespace firkin {

/// Tests nodes against patterns. A container is tested against a pattern once, however often it is
/// shared. Borrows the graph and the listing.
class Matcher {
 public:
  Matcher(const Graph& graph, Listing& listing) : graph_(graph), listing_(listing) {}

  bool matches(NodeId id, const Pattern& pattern);
  bool all_match(std::span<const NodeId> ids, const Pattern& pattern);
  /// Whether `ids` are exactly the parts of a Fixed pattern, or fit a Tuple one.
  bool arguments_match(std::span<const NodeId> ids, const Pattern& pattern);

 private:
  bool is_scalar_of(NodeId id, std::string_view letters) const;
  bool matches_int(NodeId id, const Pattern& pattern) const;
  bool matches_array(NodeId id, const Pattern& pattern);
  bool matches_container(NodeId id, const Pattern& pattern);
  bool matches_contents(NodeId id, const Pattern& pattern);
  bool matches_record(std::span<const NodeId> pairs, const Pattern& pattern);
  bool matches_parameter(NodeId name, NodeId value, const Pattern& pattern);

  const Graph& graph_;
  Listing& listing_;
  std::map<std::pair<NodeId, const Pattern*>, bool> known_;
  int depth_ = 0;
};

}  // namespace firkin
