#include "policy/schema.h"

#include <algorithm>
#include <cctype>

#include "graph/describe.h"
#include "graph/text.h"

namespace firkin {
namespace {

/// The shape of an array, or of a sparse matrix.
std::vector<std::int64_t> shape_of(const Value& value) {
  if (value.kind() != Kind::Object) return value.shape();
  std::vector<std::int64_t> shape;
  for (const Value& extent : value["_shape"].items()) shape.push_back(extent.integer());
  return shape;
}

void judge_shapes(const Value& object, const Entry& entry) {
  std::map<std::string_view, std::int64_t> bound;
  for (const auto& [field, axes] : entry.shapes) {
    const auto array = object.find_set(field);
    if (!array) continue;
    const auto shape = shape_of(*array);
    const bool open_ended = !axes.empty() && axes.front() == "...";
    const std::size_t named = axes.size() - (open_ended ? 1 : 0);
    if (open_ended ? shape.size() < named : shape.size() != named) {
      unchecked("its {} has {} dimensions instead of {}", field, shape.size(), named);
    }
    for (std::size_t back = 1; back <= named; ++back) {
      const std::string_view axis = axes[axes.size() - back];
      const std::int64_t actual = shape[shape.size() - back];
      std::int64_t expected = actual;
      if (axis.front() == '.') {
        expected = object[axis.substr(1)].integer();
      } else if (std::isdigit(static_cast<unsigned char>(axis.front())) != 0) {
        expected = std::stoll(std::string(axis));
      } else if (axis != "_") {
        expected = bound.try_emplace(axis, actual).first->second;
      }
      if (actual != expected) {
        unchecked("its {} has {} along axis {}, where its other parts call for {}", field, actual,
                  shape.size() - back, expected);
      }
    }
  }
}

bool shadows(const Entry& entry, std::string_view key) {
  return is_special_name(key) || std::ranges::any_of(entry.members, [key](const Words* words) {
           return words->contains(key);
         });
}

}  // namespace

std::optional<std::string> SchemaJudge::misfit(NodeId id, const Entry& entry,
                                               std::vector<NodeId>& extra_keys) {
  try {
    const ObjectNode object(graph_, id);
    judge_parts(object, entry);
    if (object.how == How::Adapted || entry.state == nullptr)
      judge_fields(object, entry, extra_keys);
    if (entry.state_extra != nullptr) judge_state_extra(object.state, entry, extra_keys);
    judge_shapes(Value(graph_, id, ledger_), entry);
    return std::nullopt;
  } catch (const UncheckedModel& why) {
    return why.what();
  }
}

void SchemaJudge::judge_parts(const ObjectNode& object, const Entry& entry) {
  const auto args = graph_.children(object.args);
  const auto items = graph_.children(object.items);
  const auto entries = graph_.children(object.entries);
  // Objects may share these, and each then takes a copy.
  ledger_.charge(sizeof(void*) * (args.size() + items.size() + entries.size() +
                                  graph_.children(object.fields()).size()));
  if (entry.args == nullptr ? !args.empty() : !matcher_.arguments_match(args, *entry.args)) {
    unchecked("its arguments are not {}", entry.args == nullptr ? "()" : entry.args->text);
  }
  if (object.how != How::Adapted && object.keywords != kNone) unchecked("it has keyword arguments");
  for (const NodeId item : items) expect(item, entry.items, "an item");
  for (std::size_t i = 0; i < entries.size(); i += 2) {
    expect(entries[i], entry.keys, "a key");
    expect(entries[i + 1], entry.values, "a value");
  }
  // A shared dict could be changed by another object's __setstate__, or be applied half filled.
  if (graph_.kind(object.state) == Kind::Dict && references_[object.state] > 1) {
    unchecked("its state is shared with something else");
  }
  if (entry.attributes) return;
  if (entry.state != nullptr || (object.how == How::Adapted && object.state != kNone)) {
    expect(object.state, entry.state, "its state");
  }
}

NodeId SchemaJudge::attributes_of(const ObjectNode& object) const {
  if (object.keywords != kNone) unchecked("it has keyword arguments");
  const auto halves = graph_.children(object.state);
  if (graph_.kind(object.state) != Kind::Tuple || halves.size() != 2 || halves[0] != kNone ||
      graph_.kind(halves[1]) != Kind::Dict) {
    unchecked("its state is {} instead of its attributes", describe(graph_, object.state));
  }
  if (references_[object.state] > 1 || references_[halves[1]] > 1) {
    unchecked("its state is shared with something else");
  }
  return halves[1];
}

void SchemaJudge::judge_fields(const ObjectNode& object, const Entry& entry,
                               std::vector<NodeId>& extra_keys) {
  const NodeId fields = entry.attributes ? attributes_of(object) : object.fields();
  if (object.how != How::Adapted && fields != kNone && graph_.kind(fields) != Kind::Dict) {
    unchecked("its state is {} instead of a dict", describe(graph_, fields));
  }
  const auto pairs = graph_.children(fields);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (graph_.kind(pairs[i]) != Kind::Str) {
      unchecked("it has an attribute named by {}", describe(graph_, pairs[i]));
    }
    const std::string_view key = graph_.text(pairs[i]);
    const auto field = entry.fields.find(key);
    const bool known = field != entry.fields.end();
    if (!known && shadows(entry, key)) {
      unchecked("its attribute {} would hide something of its class", quoted(key));
    }
    if (!known) extra_keys.push_back(pairs[i]);
    const Pattern* pattern = known ? field->second : entry.extra;
    if (pattern == nullptr || !matcher_.matches(pairs[i + 1], *pattern)) {
      expect(pairs[i + 1], pattern, "its " + quoted(key));
    }
  }
  for (const std::string& name : entry.required) {
    if (!find_key(graph_, fields, name)) unchecked("it has no '{}'", name);
  }
  if (object.how != How::Adapted || entry.attributes) return;
  for (const auto& [name, pattern] : entry.fields) {
    if (!entry.optional.contains(name) && !find_key(graph_, fields, name))
      unchecked("it has no '{}'", name);
  }
}

void SchemaJudge::judge_state_extra(NodeId state, const Entry& entry,
                                    std::vector<NodeId>& extra_keys) {
  if (state == kNone) return;
  const auto halves = graph_.children(state);
  if (graph_.kind(state) != Kind::Tuple || halves.size() != 2) unchecked("its state is not a pair");
  if (halves[0] == kNone) return;
  if (graph_.kind(halves[0]) != Kind::Dict || references_[state] > 1 || references_[halves[0]] > 1)
    unchecked("its attributes are not in a dict of its own");
  const auto pairs = graph_.children(halves[0]);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (graph_.kind(pairs[i]) != Kind::Str) {
      unchecked("it has an attribute named by {}", describe(graph_, pairs[i]));
    }
    const std::string key = quoted(graph_.text(pairs[i]));
    if (shadows(entry, graph_.text(pairs[i]))) {
      unchecked("its attribute {} would hide something of its class", key);
    }
    extra_keys.push_back(pairs[i]);
    expect(pairs[i + 1], entry.state_extra, "its " + key);
  }
}

void SchemaJudge::expect(NodeId id, const Pattern* pattern, std::string_view slot) {
  if (pattern == nullptr) unchecked("{} is not in the catalog's entry for it", slot);
  if (matcher_.matches(id, *pattern)) return;
  if (pattern->op == Pattern::Op::Data) {
    unchecked("{} ({}) is or holds a function, class or model, where only plain data is expected",
              slot, describe(graph_, id));
  }
  unchecked("{} is {}, where the catalog allows: {}", slot, describe(graph_, id), pattern->text);
}

}  // namespace firkin
