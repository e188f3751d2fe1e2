#pragma once
#include <optional>
#include <string>

#include "policy/matcher.h"

namespace firkin {

/// Holds listed objects to their entries. Borrows all that it is given.
class SchemaJudge {
 public:
  SchemaJudge(const Graph& graph, Listing& listing, const std::vector<std::uint32_t>& references,
              Ledger& ledger)
      : graph_(graph), matcher_(graph, listing), references_(references), ledger_(ledger) {}

  /// Why the Object `id` does not fit `entry`, if it does not. The keys that it has beyond the
  /// entry's fields are added to `extra_keys`.
  std::optional<std::string> misfit(NodeId id, const Entry& entry, std::vector<NodeId>& extra_keys);

 private:
  void judge_parts(const ObjectNode& object, const Entry& entry);
  void judge_fields(const ObjectNode& object, const Entry& entry, std::vector<NodeId>& extra_keys);
  NodeId attributes_of(const ObjectNode& object) const;
  void judge_state_extra(NodeId state, const Entry& entry, std::vector<NodeId>& extra_keys);
  void expect(NodeId id, const Pattern* pattern, std::string_view slot);

  const Graph& graph_;
  Matcher matcher_;
  const std::vector<std::uint32_t>& references_;
  Ledger& ledger_;
};

}  // namespace firkin
