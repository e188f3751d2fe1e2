#include "pickle/draft.h"

#include "graph/byte_io.h"

namespace firkin::pickle {

void throw_bad_pickle(std::string_view why) {
  throw CorruptFileError(
      "the pickle is damaged: " + std::string(why) +
      ". Copy or download it again, in binary mode, or restore it from a backup.");
}

void throw_bad_pickle(const CorruptFileError& malformed) {
  std::string_view why = malformed.what();
  why = why.substr(0, why.find(". "));
  throw_bad_pickle(why.substr(why.find(':') + 2));
}

void Draft::check_dtype(NodeId id) {
  try {
    dtypes_.check(id);
  } catch (const CorruptFileError& error) {
    throw_bad_pickle(error);
  }
}

bool Draft::is_global(NodeId id, std::string_view module, std::string_view name) const {
  return is(id, Kind::Global) && graph_.is_text(graph_.child(id, 1), name) &&
         graph_.is_text(graph_.child(id, 0), module);
}

bool Draft::is_object(NodeId id, std::string_view module, std::string_view name) const {
  return is(id, Kind::Object) && is_global(graph_.child(id, ObjectNode::kCallee), module, name);
}

bool Draft::is_bare(NodeId id) const {
  const ObjectNode object(graph_, id);
  return object.how == How::Call && object.items == kNone && object.entries == kNone &&
         object.state == kNone;
}

/// Many objects may share one long tuple, so each look at it counts.
std::vector<NodeId> Draft::parts(NodeId id) {
  const auto children = graph_.children(id);
  budget_.spend_values(children.size());
  return {children.begin(), children.end()};
}

std::optional<NodeId> Draft::find(NodeId pairs, std::string_view key) {
  budget_.spend_values(graph_.children(pairs).size() / 64);
  return find_key(graph_, pairs, key);
}

void Draft::mark_python2_str(NodeId id) {
  if (id >= python2_.size()) python2_.resize(2 * std::size_t{id});
  python2_[id] = true;
}

std::optional<std::string_view> Draft::text(NodeId id) const {
  return is(id, Kind::Str) ? std::optional(graph_.text(id)) : std::nullopt;
}

std::optional<std::string_view> Draft::bytes(NodeId id) const {
  const bool holds_bytes = is(id, Kind::Bytes) || is(id, Kind::ByteArray) || is_python2_str(id);
  return holds_bytes ? std::optional(graph_.text(id)) : std::nullopt;
}

std::optional<NodeId> Draft::as_bytes(NodeId id, Kind kind) {
  if (is(id, Kind::Bytes) && kind == Kind::Bytes) return id;
  if (!is(id, Kind::Bytes) && !is(id, Kind::ByteArray) && !is_python2_str(id)) return std::nullopt;
  if (graph_.in_buffer(id)) return graph_.add_buffer(kind, take_buffer(id));
  budget_.spend_bytes(graph_.text_size(id));
  return graph_.add_text(kind, graph_.text(id));
}

std::shared_ptr<Buffer> Draft::take_buffer(NodeId id) {
  if (graph_.in_buffer(id) && taken_.insert(graph_.buffer(id).get()).second) {
    return graph_.buffer(id);
  }
  budget_.spend_bytes(graph_.text_size(id));
  return Buffer::over(Memory::copy_of(firkin::as_bytes(graph_.text(id))));
}

NodeId Draft::global(std::string_view module, std::string_view name) {
  const std::size_t split = module.size();
  const auto [found, added] = globals_.try_emplace(std::string(module).append(":").append(name));
  if (added) {
    const std::string_view key = found->first;
    const NodeId module_id = graph_.add_str(key.substr(0, split));
    found->second =
        graph_.add_node(Kind::Global, {module_id, graph_.add_str(key.substr(split + 1))});
  }
  return found->second;
}

NodeId Draft::pairs(Kind kind, const Fields& fields) {
  // A name may be a view of the graph's own text, which the first addition could move.
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& field : fields) names.emplace_back(field.first);
  std::vector<NodeId> flat;
  flat.reserve(2 * fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    flat.insert(flat.end(), {graph_.add_str(names[i]), fields[i].second});
  }
  return graph_.add_node(kind, flat);
}

NodeId Draft::object(How how, NodeId callee, const std::vector<NodeId>& args) {
  const NodeId arguments = args.empty() ? kNone : tuple(args);
  return graph_.add_node(Kind::Object,
                         {callee, kNone, arguments, kNone, kNone, kNone, kNone, kNone},
                         static_cast<std::uint8_t>(how));
}

NodeId Draft::adapted(NodeId type, std::string_view via, const Fields& fields, NodeId state) {
  const NodeId id = graph_.add_placeholder();
  adapt(id, type, via, fields, state);
  return id;
}

void Draft::remake(NodeId id, How how, NodeId callee, const std::vector<NodeId>& args) {
  const ObjectNode old(graph_, id);
  const NodeId arguments = args.empty() ? kNone : tuple(args);
  graph_.define(id, Kind::Object, ObjectNode::kSlotCount, static_cast<std::uint8_t>(how));
  graph_.set_child(id, ObjectNode::kCallee, callee);
  graph_.set_child(id, ObjectNode::kArgs, arguments);
  graph_.set_child(id, ObjectNode::kItems, old.items);
  graph_.set_child(id, ObjectNode::kEntries, old.entries);
  graph_.set_child(id, ObjectNode::kState, old.state);
  graph_.set_child(id, ObjectNode::kSetter, old.setter);
}

void Draft::adapt(NodeId id, NodeId type, std::string_view via, const Fields& fields,
                  NodeId state) {
  const NodeId keywords = fields.empty() ? kNone : pairs(Kind::Tuple, fields);
  const NodeId adapter = graph_.add_str(via);
  graph_.define(id, Kind::Object, ObjectNode::kSlotCount, static_cast<std::uint8_t>(How::Adapted));
  graph_.set_child(id, ObjectNode::kCallee, type);
  graph_.set_child(id, ObjectNode::kVia, adapter);
  graph_.set_child(id, ObjectNode::kKeywords, keywords);
  graph_.set_child(id, ObjectNode::kState, state);
}

void Draft::replace(NodeId id, NodeId with) {
  with = resolve(with);
  if (with == id) throw_bad_pickle("a value is made from nothing but itself");
  if (id >= replaced_.size()) replaced_.resize(graph_.size() + graph_.size() / 2, kNotReplaced);
  replaced_[id] = with;
}

NodeId Draft::follow(NodeId id) const {
  NodeId last = id;
  while (last < replaced_.size() && replaced_[last] != kNotReplaced) last = replaced_[last];
  while (id != last) id = std::exchange(replaced_[id], last);
  return last;
}

}  // namespace firkin::pickle
