#include "build.h"
#include "capture.h"
#include "firkin/code.h"

namespace firkin {
namespace {

using Form = CodeNode::Form;

/// Whether only its identity tells this from a copy, as with a function or a sentinel.
bool goes_by_identity(const Graph& graph, NodeId id) {
  if (graph.kind(id) == Kind::Code) {
    const CodeNode code(graph, id);
    return code.is_function() || code.form == Form::Class;
  }
  return graph.kind(id) == Kind::Object && ObjectNode(graph, id).how == How::New &&
         std::ranges::count(graph.children(id), kNone) == ObjectNode::kSlotCount - 1;
}

std::vector<NodeId> parts_in_order(const Graph& graph, NodeId id) {
  const auto children = graph.children(id);
  if (graph.kind(id) != Kind::Code) return {children.begin(), children.end()};
  std::vector<NodeId> parts;
  for (const NodeId pairs : children.subspan(CodeNode::kRecipe)) {
    const auto sorted = sorted_by_name(graph, pairs, false);
    parts.insert(parts.end(), sorted.begin(), sorted.end());
  }
  return parts;
}

}  // namespace

/// Replaces stored code by what exists already, from the outside in. All that only the replaced
/// code held then counts as done, so it is neither imported nor built.
void Builder::use_existing_code() {
  if (plan_.definitions().empty()) return;
  const auto reach = [&](const auto& visit) {
    std::vector<bool> reached(graph_.size());
    std::vector<NodeId> queue{graph_.root()};
    reached[graph_.root()] = true;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const NodeId id = queue[next];
      visit(id);
      for (const NodeId child : graph_.children(stages_[id] == Stage::Done ? kNone : id)) {
        if (!reached[child] && has_children(graph_.kind(child))) queue.push_back(child);
        reached[child] = true;
      }
    }
    return reached;
  };
  reach([&](NodeId id) {
    if (graph_.kind(id) != Kind::Code || stages_[id] == Stage::Done) return;
    try {
      find_existing(id);
    } catch (const nb::python_error& error) {
      if (!is_ordinary(error)) throw;
      raise_at(id, error);
    }
  });
  const auto needed = reach([](NodeId) {});
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (!needed[id]) stages_[id] = Stage::Done;
  }
  find_cycles_once();
  for (const auto& [id, definition] : plan_.definitions()) {
    if (stages_[id] != Stage::Done) --cycles_[cycle_of_[CodeNode(graph_, id).values]].unfinished;
  }
}

void Builder::find_existing(NodeId id) {
  if (CodeNode(graph_, id).form == Form::Cell) return;
  const auto fingerprint = [&] {
    if (!fingerprints_)
      fingerprints_.emplace(graph_, CodeDigests::Numbers::Covered, plan_.limits());
    return fingerprints_->of(id).digest;
  };
  const auto is_same = [&](nb::handle candidate) {
    const Capture live(candidate, loading_.attr("saving")());
    if (!live.is_whole()) return false;
    CodeDigests digests(live.graph(), CodeDigests::Numbers::Covered, plan_.limits());
    if (digests.of(live.graph().root()).digest != fingerprint()) return false;
    adopt_parts(id, live);
    return true;
  };
  const nb::object found =
      loading_.attr("existing")(describe_code(id), nb::cpp_function(is_same),
                                nb::cpp_function([&] { return to_str(to_hex(fingerprint())); }));
  if (!found.is_none()) adopt(id, found);
}

/// The rest of the model must see the same base classes, functions and sentinels as a class that is
/// reused does. The two graphs have equal digests, so they can be walked in step.
void Builder::adopt_parts(NodeId id, const Capture& live) {
  const auto objects = live.objects();
  std::unordered_set<NodeId> seen{id};
  for (std::vector<std::pair<NodeId, NodeId>> pending{{id, live.graph().root()}};
       !pending.empty();) {
    const auto [stored, alive] = pending.back();
    pending.pop_back();
    const auto ours = parts_in_order(graph_, stored);
    const auto theirs = parts_in_order(live.graph(), alive);
    for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
      if (!has_children(graph_.kind(ours[i])) || !seen.insert(ours[i]).second) continue;
      if (goes_by_identity(graph_, ours[i]) && objects.contains(theirs[i]))
        adopt(ours[i], objects.at(theirs[i]));
      pending.emplace_back(ours[i], theirs[i]);
    }
  }
}

void Builder::adopt(NodeId id, nb::handle object) {
  if (stages_[id] == Stage::Done) return;
  slots_[id].object = object.inc_ref().ptr();
  stages_[id] = Stage::Done;
}

}  // namespace firkin
