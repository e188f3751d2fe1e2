#pragma once
#include "migrate/workshop.h"

namespace firkin::migration {

/// What one pass over all the nodes, reachable or not, finds of scikit-learn.
struct Traces {
  explicit Traces(const Graph& graph);

  /// The Globals that name something of scikit-learn's or of `firkin.compat`.
  std::vector<NodeId> names;
  /// The distinct versions that estimators state, in order of appearance.
  std::vector<std::string> versions;
  /// The dotted names of other classes that have instances, and so could derive from an estimator.
  std::set<std::string> unlisted_classes;
};

/// The version that the Object `id` states, or empty.
std::string stated_version(const Graph& graph, NodeId id);

/// The reachable objects that are made by `__new__` or a call, members before their owners. Each
/// has the version that it or its nearest owner states, or else `fallback`; releases are not yet
/// set.
std::vector<Subject> find_subjects(const Graph& graph, const std::string& fallback);

}  // namespace firkin::migration
