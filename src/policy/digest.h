#pragma once
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "firkin/graph.h"
#include "firkin/limits.h"
#include "graph/sha256.h"

namespace firkin {

/// Digests stored code with all that it reaches, as docs/code.md specifies. Borrows the graph.
class CodeDigests {
 public:
  /// Leaving captured numbers out gives the digest that callers trust, which retraining does not
  /// change. With them in, equal digests mean equal behaviour.
  enum class Numbers : bool { LeftOut, Covered };

  struct Result {
    Sha256::Digest digest;
    bool has_bytecode;
  };

  CodeDigests(const Graph& graph, Numbers numbers, const Limits& limits);

  const Result& of(NodeId id);
  /// "sha256:" and 64 digits.
  std::string text_of(NodeId id) { return "sha256:" + to_hex(of(id).digest); }
  /// Whether `id` holds no number, other than inside further code, that the digests so far left
  /// out.
  bool fixes(NodeId id);

 private:
  class Message;

  void charge(std::size_t steps);

  const Graph& graph_;
  Numbers numbers_;
  std::uint64_t max_steps_;
  std::uint64_t steps_ = 0;
  std::vector<std::uint32_t> cycle_of_;
  std::unordered_map<NodeId, Result> known_;
  std::unordered_set<NodeId> exact_;
  Sha256 hash_;
};

/// The children of a tuple of names and values, ordered by name. A module that a function imports
/// as it runs is stored only if it was loaded, so two definitions are compared without those.
std::vector<NodeId> sorted_by_name(const Graph& graph, NodeId pairs, bool with_imports = true);

/// Whether `text` is written like the digest of stored code.
bool is_digest(std::string_view text);

}  // namespace firkin
