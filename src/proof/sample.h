#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "firkin/audit.h"
#include "firkin/file.h"

// What storing and replaying sample rows needs to know of a graph. docs/verify.md has the rules.

namespace firkin {

/// The most parts of one model that have rows.
inline constexpr std::size_t kMostChecks = 8;

/// The paths, for `select`, of the root or else of the first few models in its lists, tuples and
/// dicts. Without `is_model`, just those of the libraries for which rows can be made up. With it,
/// also what is not in the catalog, and the listed objects that it picks.
std::vector<std::string> find_models(const Graph& graph,
                                     const std::function<bool(NodeId)>& is_model);

/// Whether the root is an object, function or class that is not in the catalog.
bool has_foreign_root(const Graph& graph);

/// Sets each listed estimator that the root reaches to use one thread, print nothing, and leave
/// numpy's global generator alone.
void make_steady(Graph& graph);

/// The plan for a sample. Throws UntrustedError unless it is plain data that needs no trust, and
/// CorruptFileError unless it is a short list.
Plan judge_sample(Graph sample, const Limits& limits);

/// The versions of "python", "firkin" and each package, as far as a description gives them.
std::map<std::string, std::string> recorded_versions(const std::string& description);

}  // namespace firkin
