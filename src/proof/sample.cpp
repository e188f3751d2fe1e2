#include "proof/sample.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "firkin/nodes.h"
#include "firkin/select.h"
#include "graph/byte_io.h"
#include "graph/paths.h"
#include "graph/text.h"
#include "policy/listing.h"

namespace firkin {
namespace {

/// The catalog's entry for a Global, or for the class of an Object.
const Entry* entry_for(const Graph& graph, NodeId id) {
  if (graph.kind(id) == Kind::Object) id = ObjectNode(graph, id).callee;
  if (graph.kind(id) != Kind::Global) return nullptr;
  const GlobalNode global(graph, id);
  return find_entry(global.module, global.name);
}

bool is_foreign(const Graph& graph, NodeId id) {
  const Kind kind = graph.kind(id);
  return (kind == Kind::Global || kind >= Kind::Object) && entry_for(graph, id) == nullptr;
}

bool is_from_a_model_library(const Graph& graph, NodeId id) {
  const Entry* entry = graph.kind(id) == Kind::Object ? entry_for(graph, id) : nullptr;
  constexpr std::array kLibraries{"sklearn", "xgboost", "lightgbm", "firkin.compat"};
  return entry != nullptr && std::ranges::any_of(kLibraries, [&](const char* library) {
           return entry->module.starts_with(library);
         });
}

bool leads_to(const Graph& graph, const std::string& path, NodeId id) {
  try {
    return select(graph, path) == id;
  } catch (const Error&) {
    return false;  // Not every key can be written in a path.
  }
}

}  // namespace

std::vector<std::string> find_models(const Graph& graph,
                                     const std::function<bool(NodeId)>& is_model) {
  // Larger containers hold data, and looking through them would slow down every save.
  constexpr std::size_t kLargestContainer = 2048;
  constexpr std::size_t kMostVisited = 4096;
  std::vector<std::string> paths;
  std::vector<std::pair<NodeId, std::string>> queue{{graph.root(), ""}};
  std::unordered_set<NodeId> seen{graph.root()};
  for (std::size_t next = 0; next < queue.size() && paths.size() < kMostChecks; ++next) {
    const auto [id, path] = queue[next];
    const Kind kind = graph.kind(id);
    if (is_from_a_model_library(graph, id) ||
        (is_model && (is_foreign(graph, id) || (kind == Kind::Object && is_model(id))))) {
      if (leads_to(graph, path, id)) paths.push_back(path);
    } else if ((kind == Kind::List || kind == Kind::Tuple || kind == Kind::Dict) &&
               graph.children(id).size() <= kLargestContainer && queue.size() < kMostVisited &&
               path.size() < 256) {
      for (const Member& member : members_of(graph, id)) {
        if (has_children(graph.kind(member.value)) && seen.insert(member.value).second)
          queue.emplace_back(member.value, path + member.step(graph));
      }
    }
  }
  return paths;
}

bool has_foreign_root(const Graph& graph) { return is_foreign(graph, graph.root()); }

void make_steady(Graph& graph) {
  const auto references = count_references(graph);
  const NodeId zero = graph.add_int(0);
  const NodeId one = graph.add_int(1);
  for (NodeId id = 0; id < references.size(); ++id) {
    if (references[id] == 0 || !is_from_a_model_library(graph, id)) continue;
    const NodeId state = ObjectNode(graph, id).state;
    if (graph.kind(state) != Kind::Dict) continue;
    for (std::size_t i = 1; i < graph.children(state).size(); i += 2) {
      const NodeId key = graph.child(state, i - 1);
      const NodeId value = graph.child(state, i);
      const bool loud =
          value == kTrue || (graph.kind(value) == Kind::Int && graph.integer(value) > 0);
      if (graph.is_text(key, "n_jobs")) {
        graph.set_child(state, i, one);
      } else if (loud && graph.is_text(key, "verbose")) {
        graph.set_child(state, i, value == kTrue ? kFalse : zero);
      } else if (value == kNone && graph.is_text(key, "random_state")) {
        graph.set_child(state, i, zero);
      }
    }
  }
}

Plan judge_sample(Graph sample, const Limits& limits) {
  Plan plan(std::move(sample), {}, limits);
  plan.require_trusted();
  const Graph& graph = plan.graph();
  if (graph.kind(graph.root()) != Kind::List || graph.children(graph.root()).size() > kMostChecks)
    throw_malformed("its sample is not a short list");
  std::vector<NodeId> named;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const bool is_named = graph.kind(id) == Kind::Global || graph.kind(id) == Kind::Object;
    if (is_named && plan.references()[id] != 0) named.push_back(id);
  }
  if (!Listing(graph, named).is_data(graph.root()))
    throw UntrustedError("the sample holds a class, a function or a model.", {});
  return plan;
}

std::map<std::string, std::string> recorded_versions(const std::string& description) {
  using Json = nlohmann::json;
  const auto member = [](const Json& object, const char* key) -> const Json& {
    static const Json kNothing;
    return object.contains(key) ? object[key] : kNothing;
  };
  std::map<std::string, std::string> versions;
  const auto note = [&](const std::string& name, const Json& version) {
    if (version.is_string()) versions[printable(name)] = printable(version.get<std::string>());
  };
  const Json parsed = Json::parse(description, nullptr, false);
  const Json& environment = member(parsed, "environment");
  for (const char* name : {"python", "firkin"}) note(name, member(environment, name));
  for (const auto& [name, version] : member(environment, "packages").items()) note(name, version);
  return versions;
}

}  // namespace firkin
