#pragma once
#include <functional>
#include <optional>

#include "firkin/audit.h"
#include "policy/digest.h"

namespace firkin {

/// Decides where each piece of stored code may come from, and what trusting it covers. Borrows the
/// graph and the trust.
class CodeTrust {
 public:
  /// Told of a name or digest that `trust` lacks, the node that needs it, and why.
  using OnNeed = std::function<void(std::string, NodeId, std::string)>;

  /// `code` holds the reachable Code nodes.
  CodeTrust(const Graph& graph, const std::vector<NodeId>& code, const Trust& trust, bool vouched,
            const Limits& limits, const OnNeed& on_need);

  /// False for what lies only within code that is replaced by name, and so is never built.
  bool may_be_built(NodeId id) const { return buildable_.empty() || buildable_[id]; }
  /// Whether the digest of the code around `id` settles all that it is and does.
  bool covers(NodeId id);
  /// Whether this class is permitted by name alone, which does not extend to its methods.
  bool is_only_named(NodeId code) const { return !definitions.at(code).stored; }

  std::map<NodeId, Plan::Definition> definitions;

 private:
  void judge_exposed(NodeId id, bool named, const OnNeed& on_need);
  void find_buildable();

  const Graph& graph_;
  const Trust& trust_;
  bool vouched_;
  std::vector<bool> exposed_;
  std::vector<bool> buildable_;
  std::optional<CodeDigests> digests_;
};

}  // namespace firkin
