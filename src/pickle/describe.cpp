#include "pickle/describe.h"

#include <nlohmann/json.hpp>
#include <set>

#include "graph/text.h"

namespace firkin::pickle {
namespace {

using Json = nlohmann::json;

std::string source_of(const Reading& reading) {
  const Clues& clues = reading.clues;
  std::string text = clues.joblib_module.empty() ? "pickle" : "joblib file";
  if (!clues.torch_layout.empty())
    text = std::string("torch.save file, ").append(clues.torch_layout);
  text += ", protocol " + std::to_string(clues.protocol);
  for (const std::string_view compression : clues.compressions)
    text.append(", ").append(compression);
  if (const std::size_t count = clues.side_files; count != 0) {
    text += ", with " + std::to_string(count) + (count == 1 ? " side file" : " side files");
  }
  return text;
}

/// Each estimator has recorded its version since scikit-learn 0.18.
std::set<std::string> sklearn_versions(const Graph& graph) {
  std::set<std::string> versions;
  std::vector<bool> searched(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) != Kind::Object) continue;
    const NodeId state = graph.child(id, ObjectNode::kState);
    if (graph.kind(state) != Kind::Dict || searched[state]) continue;
    searched[state] = true;
    const auto version = find_key(graph, state, "_sklearn_version");
    if (version && graph.kind(*version) == Kind::Str)
      versions.insert(printable(graph.text(*version), 40));
  }
  return versions;
}

Json inferred_from(const Clues& clues) {
  Json inferred = Json::object();
  if (clues.python2) {
    inferred["python"] = "2";
  } else if (clues.protocol >= 3) {
    inferred["python"] = clues.protocol == 3 ? ">=3" : clues.protocol == 4 ? ">=3.4" : ">=3.8";
  }
  if (clues.numpy1_names != clues.numpy2_names)
    inferred["numpy"] = clues.numpy1_names ? "<2" : ">=2";
  if (!clues.joblib_module.empty()) {
    inferred["joblib"] = !clues.joblib_inline_arrays ? "<0.10"
                         : clues.joblib_padding      ? ">=1.2"
                                                     : ">=0.10,<1.2";
  }
  return inferred;
}

}  // namespace

std::string describe_origin(const Reading& reading, const Graph& graph) {
  Json environment{{"source", source_of(reading)},
                   {"packages", Json::object()},
                   {"inferred", inferred_from(reading.clues)}};
  const auto versions = sklearn_versions(graph);
  if (versions.size() == 1) environment["packages"]["scikit-learn"] = *versions.begin();
  if (versions.size() > 1) {
    std::string all;
    for (const std::string& version : versions)
      all.append(all.empty() ? "" : " and ").append(version);
    environment["inferred"]["scikit-learn"] = printable(all);
  }
  return Json{{"environment", environment}, {"metadata", Json::object()}}.dump();
}

}  // namespace firkin::pickle
