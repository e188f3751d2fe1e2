#pragma once
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "firkin/graph.h"
#include "firkin/limits.h"

namespace firkin {

/// The dotted names and the digests of stored code that the caller allows beyond the catalog.
using Trust = std::set<std::string, std::less<>>;

/// Whether someone whom the caller trusts answers for the whole model, so that it needs nothing.
enum class Vouched : bool { No, Yes };

/// A name, or the digest of stored code, that must be trusted before a model loads.
struct Need {
  std::string name;
  std::string path;    ///< Of its first use in the model. Printable.
  std::string reason;  ///< Printable.
  std::size_t uses = 0;
};

/// A graph that has been judged, with all that a builder may do to it. A builder imports only the
/// names that the plan gives, and only if there are no needs.
class Plan {
 public:
  struct Import {
    std::string module;
    std::string name;
    /// Allowed by the caller's trust, under the name `trusted_as`, and not only by the catalog.
    std::string trusted_as;
  };

  /// A key that a listed object has beyond its schema. The installed class may be newer than the
  /// catalog, so the builder checks again that the key hides nothing of it.
  struct ExtraKey {
    NodeId object;
    NodeId key;
  };

  /// Where a stored function, class or module may come from.
  struct Definition {
    std::string name;
    std::string digest;    ///< Empty for one that only other code holds, whose digest covers it.
    bool by_name = false;  ///< It may be imported, or replaced by the caller's own.
    bool stored = false;   ///< It may be made from the file.
  };

  /// Judges all that the root of a well-formed graph reaches. Imports and runs nothing. Throws
  /// CorruptFileError for a model that cannot exist, whatever the trust, and LimitError.
  Plan(Graph graph, const Trust& trust, const Limits& limits = {}, Vouched vouched = Vouched::No);

  /// Permits everything and checks nothing. Only for a graph that was captured from the caller's
  /// own live objects, to copy them or carry them to a worker.
  static Plan of_own_objects(Graph graph, const Limits& limits);

  const Graph& graph() const { return graph_; }
  const Limits& limits() const { return limits_; }

  /// What `trust` lacks: names and then digests, each sorted. For code from a module that may be
  /// installed, both are listed, and either is enough.
  const std::vector<Need>& needs() const { return needs_; }
  /// Throws one UntrustedError that lists all the needs, if there are any.
  void require_trusted() const;

  /// The reachable Global nodes, in order.
  const std::vector<std::pair<NodeId, Import>>& imports() const { return imports_; }
  /// The reachable Code nodes.
  const std::map<NodeId, Definition>& definitions() const { return definitions_; }
  const std::vector<ExtraKey>& extra_keys() const { return extra_keys_; }
  /// As `count_references` gives them.
  const std::vector<std::uint32_t>& references() const { return references_; }
  /// Whether the contents of this Array were validated, so that nothing else may be able to write
  /// to the array that is built from it.
  bool is_checked(NodeId array) const { return checked_arrays_.contains(array); }
  /// Whether each use of this Array needs memory of its own. Every checked array does.
  bool is_unshared(NodeId array) const { return unshared_arrays_.contains(array); }

 private:
  friend class Auditor;
  Plan(Graph graph, const Limits& limits);

  Graph graph_;
  Limits limits_;
  std::vector<Need> needs_;
  std::vector<std::pair<NodeId, Import>> imports_;
  std::map<NodeId, Definition> definitions_;
  std::vector<ExtraKey> extra_keys_;
  std::vector<std::uint32_t> references_;
  std::unordered_set<NodeId> checked_arrays_;
  std::unordered_set<NodeId> unshared_arrays_;
};

/// The needs as lines of text, followed by how to grant them.
std::string describe_needs(const std::vector<Need>& needs);

/// A trust file for review: one name to a line, each below a comment that says why it is needed.
std::string draft_trust_file(const std::vector<Need>& needs);

/// The names in a trust file. Throws Error, with the line, for one that is not a name.
Trust parse_trust_file(std::string_view text);

}  // namespace firkin
