#include "migrate/survey.h"

#include <algorithm>

#include "migrate/subclasses.h"
#include "policy/catalog.h"

namespace firkin::migration {
namespace {

/// No real version is longer, and a model seldom has more than one.
constexpr std::size_t kMaxVersionBytes = 64;
constexpr std::size_t kMaxVersions = 64;

bool is_instance(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Object) return false;
  const ObjectNode object(graph, id);
  return (object.how == How::New || object.how == How::Call) &&
         graph.kind(object.callee) != Kind::Object;
}

}  // namespace

std::string stated_version(const Graph& graph, NodeId id) {
  // scikit-learn writes it last or nearly so. Looking no further keeps shared dicts cheap.
  constexpr std::size_t kMaxLookedAt = 512;
  const NodeId state = graph.child(id, ObjectNode::kState);
  if (graph.kind(state) != Kind::Dict) return {};
  const auto pairs = graph.children(state);
  for (std::size_t end = pairs.size(); end > 0 && pairs.size() - end < kMaxLookedAt; end -= 2) {
    if (!graph.is_text(pairs[end - 2], kVersionKey)) continue;
    const NodeId version = pairs[end - 1];
    if (graph.kind(version) != Kind::Str || graph.text_size(version) > kMaxVersionBytes) return "?";
    return std::string(graph.text(version));
  }
  return {};
}

Traces::Traces(const Graph& graph) {
  std::set<NodeId> others;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) < Kind::Global) continue;
    if (is_library_class(graph, id)) names.push_back(id);
    if (!is_instance(graph, id)) continue;
    const ObjectNode object(graph, id);
    if (!is_library_class(graph, object.callee)) {
      if (object.how == How::New && graph.kind(object.state) == Kind::Dict)
        others.insert(object.callee);
      continue;
    }
    std::string version = stated_version(graph, id);
    if (!version.empty() && versions.size() < kMaxVersions &&
        std::ranges::count(versions, version) == 0) {
      versions.push_back(std::move(version));
    }
  }
  for (const NodeId id : others) {
    const GlobalNode type(graph, id);
    if (find_entry(type.module, type.name) == nullptr) unlisted_classes.insert(type.dotted());
  }
}

std::vector<Subject> find_subjects(const Graph& graph, const std::string& fallback) {
  struct Frame {
    NodeId id;
    std::uint32_t next = 0;
  };
  std::vector<Subject> subjects;
  std::vector<Subject> owners;
  std::vector<Frame> frames;
  std::vector<bool> seen(graph.size());
  const auto enter = [&](NodeId id) {
    if (seen[id] || !has_children(graph.kind(id))) return;
    seen[id] = true;
    frames.push_back({id});
    if (!is_instance(graph, id)) return;
    std::string version = is_library_class(graph, graph.child(id, ObjectNode::kCallee))
                              ? stated_version(graph, id)
                              : "";
    const bool states_it = !version.empty();
    if (!states_it) version = owners.empty() ? fallback : owners.back().version;
    owners.push_back({id, {}, std::move(version), states_it});
  };
  for (enter(graph.root()); !frames.empty();) {
    Frame& frame = frames.back();
    if (frame.next < graph.children(frame.id).size()) {
      enter(graph.child(frame.id, frame.next++));
      continue;
    }
    if (is_instance(graph, frame.id)) {
      subjects.push_back(std::move(owners.back()));
      owners.pop_back();
    }
    frames.pop_back();
  }
  return subjects;
}

}  // namespace firkin::migration
