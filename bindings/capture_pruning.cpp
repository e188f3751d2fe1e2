#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unordered_set>

#include "capture.h"
#include "firkin/code.h"
#include "graph/exclude.h"

namespace firkin {
namespace {

/// For each node that has children, the nodes that hold it.
std::unordered_multimap<NodeId, NodeId> find_holders(const Graph& graph) {
  std::unordered_multimap<NodeId, NodeId> holders;
  const auto references = count_references(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId child : graph.children(references[id] == 0 ? kNone : id)) {
      if (has_children(graph.kind(child))) holders.emplace(child, id);
    }
  }
  return holders;
}

std::vector<Place> places_holding(const Graph& graph, const std::unordered_set<NodeId>& targets) {
  std::vector<Place> places;
  std::vector<NodeId> queue{graph.root()};
  std::unordered_set<NodeId> seen{graph.root()};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId holder = queue[next];
    for (const Member& member : members_of(graph, holder)) {
      if (targets.contains(member.value) && member.carrier != kNone) {
        places.push_back({holder, member});
      } else if (has_children(graph.kind(member.value)) && seen.insert(member.value).second) {
        queue.push_back(member.value);
      }
    }
  }
  return places;
}

const char* type_of_leaf(Kind kind) {
  constexpr std::array kTypes{"NoneType", "bool", "bool", "int",   "float",
                              "bytes",    "int",  "str",  "bytes", "bytearray"};
  return has_children(kind) ? "object" : kTypes.at(static_cast<std::size_t>(kind));
}

}  // namespace

void Capture::prune() {
  const bool excludes =
      nb::len(nb::object(saving_.attr("excluded_paths"))) != 0 || !unwanted_.empty();
  const bool simple = !excludes && weak_.empty() && failures_.empty();
  if (simple) return refuse_registered_cycles();

  unmatched_ = nb::cast<std::vector<std::string>>(saving_.attr("excluded_paths"));
  std::vector<std::uint32_t> references;
  // The values of a weak mapping are found only once their keys are known to be saved.
  do {
    exclude_paths();
    name_unsavable_code();
    references = count_references(graph_);
  } while (describe_weak(references));
  refuse_registered_cycles();

  const auto live = objects();
  for (const NodeId id : unwanted_) {
    failures_.push_back({id, subject_of(live.at(id)),
                         "exclude names its type, but what holds it cannot do without it",
                         nb::none()});
  }
  std::erase_if(failures_, [&](const Failure& each) { return references[each.id] == 0; });
  std::erase_if(remarks_, [&](const Remark& each) { return references[each.id] == 0; });
  for (auto* arrays : {&arrays_, &object_arrays_})
    std::erase_if(*arrays, [&](const LiveArray& each) { return references[each.node] == 0; });
  // What was left out may be unfinished, or made with something that failed.
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (references[id] == 0 && graph_.kind(id) > Kind::DType) graph_.define(id, Kind::Tuple, 0);
  }
}

void Capture::exclude_paths() {
  std::vector<Place> places;
  if (!unwanted_.empty()) places = places_holding(graph_, {unwanted_.begin(), unwanted_.end()});
  for (const nb::handle pattern : saving_.attr("excluded_paths")) {
    const std::string text = from_str(pattern);
    const std::vector<Place> found = find_places(graph_, text);
    if (!found.empty()) std::erase(unmatched_, text);
    places.insert(places.end(), found.begin(), found.end());
  }
  if (places.empty()) return;

  const Paths paths(graph_);
  const auto live = objects();
  std::set<std::pair<NodeId, std::uint32_t>> slots;
  for (const auto& [holder, member] : places) {
    if (member.value == kNone || !slots.emplace(member.carrier, member.slot).second) continue;
    const auto object = live.find(member.value);
    left_out_.emplace_back(paths.to(holder) + member.step(graph_),
                           object != live.end() ? subject_of(object->second)
                                                : type_of_leaf(graph_.kind(member.value)));
  }
  for (const auto& [carrier, slot] : slots) graph_.set_child(carrier, slot, kNone);
}

/// A module's source is stored only as a precaution, so it is given up rather than fail the save.
void Capture::name_unsavable_code() {
  if (failures_.empty()) return;
  const auto holders = find_holders(graph_);
  const auto live = objects();
  std::optional<Paths> paths;
  std::vector<std::pair<NodeId, std::string>> named;
  std::unordered_set<NodeId> seen;
  for (const Failure& failure : failures_) {
    for (std::vector<NodeId> pending{failure.id}; !pending.empty();) {
      const auto [first, last] = holders.equal_range(pending.back());
      pending.pop_back();
      for (auto edge = first; edge != last; ++edge) {
        const NodeId holder = edge->second;
        if (!seen.insert(holder).second) continue;
        if (graph_.kind(holder) != Kind::Code || !CodeNode(graph_, holder).importable) {
          pending.push_back(holder);
          continue;
        }
        if (!paths) paths.emplace(graph_);
        named.emplace_back(holder, fmt::format("{} ({})", paths->to(failure.id), failure.subject));
      }
    }
  }

  for (const auto& [id, obstacle] : named) {
    std::erase_if(remarks_, [node = id](const Remark& each) { return each.id == node; });
    describe_saved(live.at(id), id, saving_.attr("by_name_alone")(live.at(id), obstacle));
  }
}

/// Describes each weak holder of which more targets are saved than before. False if there is none.
bool Capture::describe_weak(const std::vector<std::uint32_t>& references) {
  remember_all();
  const nb::object is_named = hooks_.attr("is_installed_name");
  bool changed = false;
  for (std::size_t i = 0, count = weak_.size(); i < count; ++i) {
    const Weak weak = weak_[i];
    if (weak.id >= references.size() || references[weak.id] == 0) continue;
    nb::list kept;
    for (const nb::handle target : weak.weakly[0]) {
      const auto known = memo_.find(target.ptr());
      const bool saved = known != memo_.end() && known->second < references.size() &&
                         references[known->second] != 0;
      if (saved || nb::cast<bool>(is_named(target))) kept.append(target);
    }
    if (weak.kept != SIZE_MAX && nb::len(kept) <= weak.kept) continue;
    weak_[i].kept = nb::len(kept);
    changed = true;
    freshness_ = 0;
    std::erase_if(remarks_,
                  [&](const Remark& each) { return each.id == weak.id && weak.kept != SIZE_MAX; });
    attempt(weak.object, weak.id,
            [&] { describe_saved(weak.object, weak.id, weak.weakly[1](kept)); });
  }
  describe_found();
  return changed;
}

nb::tuple Capture::findings() const {
  nb::list failures;
  nb::list remarks;
  if (!failures_.empty() || !remarks_.empty()) {
    const Paths paths(graph_);
    std::vector<NodeId> failed;
    failed.reserve(failures_.size());
    for (const Failure& failure : failures_) failed.push_back(failure.id);
    const auto patterns = failed.empty() ? std::vector<std::vector<std::string>>()
                                         : patterns_excluding(graph_, paths, failed);
    for (std::size_t i = 0; i < failures_.size(); ++i) {
      const Failure& each = failures_[i];
      failures.append(
          nb::make_tuple(paths.to(each.id), each.subject, each.reason, patterns[i], each.error));
    }
    const auto exposed = find_exposed(graph_);
    for (const Remark& each : remarks_) {
      remarks.append(nb::make_tuple(paths.to(each.id), subject_of(each.object), each.notes,
                                    bool{exposed[each.id]}));
    }
  }
  return nb::make_tuple(failures, remarks, left_out_, unmatched_);
}

}  // namespace firkin
