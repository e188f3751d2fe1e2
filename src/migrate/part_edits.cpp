#include <algorithm>

#include "migrate/steps.h"
#include "migrate/workshop.h"

namespace firkin::migration {

std::vector<NodeId> Part::attributes() const {
  const Part state = slot(ObjectNode::kState);
  if (ObjectNode(graph(), id_).how == How::Adapted ||
      (!state.is_none() && state.kind() != Kind::Dict)) {
    value().unexpected("an object with attributes");
  }
  const auto pairs = graph().children(state.id());
  ledger().charge(pairs.size_bytes());
  return {pairs.begin(), pairs.end()};
}

/// The file's own dict may be shared with anything, so it is never written to.
void Part::set_attributes(const std::vector<NodeId>& pairs) const {
  NodeId state = graph().child(id_, ObjectNode::kState);
  if (!workshop_->private_states.contains(state)) {
    state = graph().add_node(Kind::Dict, {});
    workshop_->private_states.insert(state);
    graph().set_child(id_, ObjectNode::kState, state);
  }
  if (graph().children(state).size() != pairs.size())
    graph().define(state, Kind::Dict, pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) graph().set_child(state, i, pairs[i]);
  ++workshop_->edits;
}

void Part::set(std::string_view name, const Given& given) const {
  const NodeId key = workshop_->text(name);
  const NodeId node = workshop_->node_for(given);
  auto pairs = attributes();
  bool found = false;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (!graph().is_text(pairs[i], graph().text(key))) continue;
    pairs[i + 1] = node;
    found = true;
  }
  if (!found) pairs.insert(pairs.end(), {key, node});
  set_attributes(pairs);
}

void Part::set_default(std::string_view name, const Given& given) const {
  if (!has(name)) set(name, given);
}

void Part::drop(std::string_view names) const {
  const auto dropped = words_of(names);
  const auto pairs = attributes();
  std::vector<NodeId> left;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto is_key = [&](std::string_view name) { return graph().is_text(pairs[i], name); };
    if (std::ranges::none_of(dropped, is_key)) left.insert(left.end(), {pairs[i], pairs[i + 1]});
  }
  if (left.size() != pairs.size()) set_attributes(left);
}

void Part::rename(std::string_view from, std::string_view to) const {
  const auto moved = find(from);
  if (!moved) return;
  drop(from);
  set(to, *moved);
}

void Part::set_slot(ObjectNode::Slot which, const Given& given) const {
  if (!is_object()) value().unexpected("an object");
  const Part part = at(workshop_->node_for(given));
  if (which == ObjectNode::kKeywords) {
    // Only their values may change.
    const auto old = slot(which).items(), now = part.items();
    bool is_alike = part.kind() == Kind::Tuple && old.size() == now.size();
    for (std::size_t i = 0; is_alike && i < old.size(); i += 2)
      is_alike = old[i].id() == now[i].id();
    if (!is_alike) part.value().unexpected("the same keywords");
  } else if (which != ObjectNode::kState) {
    // The graph must stay well formed, whatever the file passed off as this class.
    const How how = ObjectNode(graph(), id_).how;
    const bool is_listing =
        which == ObjectNode::kArgs || which == ObjectNode::kItems || which == ObjectNode::kEntries;
    if (!is_listing || (how != How::New && how != How::Call)) value().unexpected("a plain object");
    if (!part.is_none() &&
        (part.kind() != Kind::Tuple || (which == ObjectNode::kEntries && part.size() % 2 != 0))) {
      part.value().unexpected("a tuple");
    }
  }
  graph().set_child(id_, which, part.id());
  ++workshop_->edits;
}

void Part::become(std::string_view module, std::string_view name) const {
  if (!is_object()) value().unexpected("an object");
  if (workshop_->is_subclass(id_)) {
    refuse(fmt::format("it derives from {}, and only {}.{} still behaves as that did", class_name(),
                       module, name));
  }
  graph().set_child(id_, ObjectNode::kCallee, workshop_->global(module, name));
  ++workshop_->edits;
}

void Part::keep_as(std::string_view compat_class) const {
  const Compat* compat = all_steps().find_compat(compat_class);
  if (compat == nullptr) throw std::logic_error("no compat class " + std::string(compat_class));
  become(compat->module, compat->name);
  workshop_->kept.push_back(id_);
}

std::string Part::kept_as() const {
  const std::string name = is_object() && !workshop_->is_subclass(id_) ? dotted_name() : "";
  return is_compat_module(name) ? name.substr(name.rfind('.') + 1) : "";
}

void Part::stop_keeping() const {
  if (const Compat* compat = all_steps().find_compat(kept_as())) {
    become(compat->base_module, compat->base);
  }
}

Part Part::copy() const {
  if (!is_object()) value().unexpected("an object");
  const std::vector<NodeId> slots(graph().children(id_).begin(), graph().children(id_).end());
  workshop_->private_states.erase(slots[ObjectNode::kState]);
  Part twin = at(graph().add_node(Kind::Object, slots, graph().tag(id_)));
  if (graph().kind(slots[ObjectNode::kState]) == Kind::Dict) twin.set_attributes(attributes());
  workshop_->enrol(twin.id(), has(kVersionKey));
  if (!kept_as().empty()) workshop_->kept.push_back(twin.id());
  return twin;
}

void Part::note(std::string text) const {
  workshop_->notes.emplace_back(workshop_->current.id, std::move(text));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): steps refuse through an object.
void Part::refuse(const std::string& why, std::string way_out) const {
  throw Refusal(why, std::move(way_out));
}

}  // namespace firkin::migration
