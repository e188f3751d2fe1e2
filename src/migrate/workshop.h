#pragma once
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "firkin/migrate.h"
#include "migrate/part.h"

namespace firkin::migration {

class Steps;

/// Thrown by `Part::refuse`.
struct Refusal : std::runtime_error {
  Refusal(const std::string& why, std::string advice)
      : std::runtime_error(why), way_out(std::move(advice)) {}
  std::string way_out;
};

/// An object that steps may apply to.
struct Subject {
  NodeId id = kNone;
  Release release;
  /// As the file gives it. Empty if nothing says.
  std::string version;
  bool is_estimator = false;
};

/// The state that the parts of one migration share.
class Workshop {
 public:
  Workshop(Graph& edited, const MigrateOptions& asked, Release target);

  /// Nodes for names are made once.
  NodeId text(std::string_view text);
  NodeId global(std::string_view module, std::string_view name);
  NodeId node_for(const Given& given);

  /// The scikit-learn class whose steps apply to the node `id`, or empty.
  std::string class_of(NodeId id) const;
  /// Whether `id` is an instance of a class of the caller's that derives from a library class.
  bool is_subclass(NodeId id) const;
  /// Has later releases' steps apply to a new object.
  void enrol(NodeId id, bool is_estimator);

  Graph& graph;
  const MigrateOptions& options;
  Release installed;
  Ledger ledger;
  /// The object whose step is running.
  Subject current;
  std::vector<Subject> made;
  /// State dicts that the migration made, which nothing else refers to.
  std::unordered_set<NodeId> private_states;
  std::vector<std::pair<NodeId, std::string>> notes;
  /// The objects that were given a compat class.
  std::vector<NodeId> kept;
  std::size_t edits = 0;

 private:
  std::map<std::string, NodeId, std::less<>> texts_;
  std::map<std::pair<NodeId, NodeId>, NodeId> globals_;
  mutable std::unordered_map<NodeId, std::string> bases_;
};

inline bool is_library_module(std::string_view module) { return module.starts_with("sklearn."); }
inline bool is_compat_module(std::string_view module) {
  return module.starts_with("firkin.compat.");
}

inline constexpr std::string_view kVersionKey = "_sklearn_version";

}  // namespace firkin::migration
