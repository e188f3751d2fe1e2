#include "pickle/dtypes.h"

#include <array>
#include <charconv>
#include <limits>
#include <map>

#include "firkin/error.h"
#include "graph/dtype_check.h"
#include "graph/text.h"

namespace firkin::pickle {
namespace {

constexpr std::int64_t kAlignedStruct = 0x80;

void require(bool holds, const char* why) {
  if (!holds) throw_bad_pickle(std::string("a dtype ") + why);
}

/// A DType before it has a node.
struct Parts {
  std::string code;
  std::uint64_t item_size = 0;
  NodeId fields = kNone;
  NodeId base = kNone;
  NodeId shape = kNone;
  std::vector<NodeId> options{};
  std::uint8_t flags = 0;
};

bool holds_objects(const Graph& graph, NodeId id) {
  return graph.kind(id) == Kind::DType && DTypeNode(graph, id).has(DTypeNode::kHoldsObjects);
}

NodeId define(Draft& draft, NodeId id, const Parts& parts) {
  Graph& graph = draft.graph();
  bool objects = parts.code == "|O" || parts.code == "|T" || holds_objects(graph, parts.base);
  const auto fields = graph.children(parts.fields);
  for (std::size_t i = 1; i < fields.size(); i += 4) objects |= holds_objects(graph, fields[i]);
  const std::array<NodeId, DTypeNode::kSlotCount> slots{
      graph.add_str(parts.code),
      graph.add_int(static_cast<std::int64_t>(parts.item_size)),
      parts.fields,
      parts.base,
      parts.shape,
      parts.options.empty() ? kNone : draft.tuple(parts.options)};
  graph.define(id, Kind::DType, slots.size(),
               parts.flags | (objects ? DTypeNode::kHoldsObjects : 0));
  for (std::size_t i = 0; i < slots.size(); ++i) graph.set_child(id, i, slots[i]);
  draft.check_dtype(id);
  return id;
}

void add_option(Draft& draft, Parts& parts, std::string_view name, NodeId value) {
  parts.options.insert(parts.options.end(), {draft.graph().add_str(name), value});
}

/// From a letter, a size and perhaps a unit of time, as in "f8" or "M8[ns]".
Parts plain_parts(Draft& draft, char order, std::string_view type) {
  if (type.starts_with('O')) return {"|O", sizeof(void*)};
  std::uint64_t size = 0;
  require(type.size() >= 2 &&
              std::from_chars(type.begin() + 1, type.end(), size).ec == std::errc() &&
              size <= INT32_MAX,
          "has an unknown type string");
  const char letter = type[0];
  if (type == "f12" || type == "c24") {
    throw IncompatibleError(
        "the model holds long doubles of a 32-bit platform. Load it there, and convert them to "
        "float64.");
  }
  const bool ordered = letter != 'S' && letter != 'V' && (size != 1 || letter == 'U');
  require(!ordered || order != '|', "has no byte order");
  Parts parts{(!ordered       ? '|'
               : order == '>' ? '>'
                              : '<') +
                  std::string(type),
              letter == 'U' ? 4 * size : size};
  if (parts.code.ends_with("f16") || parts.code.ends_with("c32")) {
    // A pickle does not say which kind of long double it holds, and means the reader's own.
    add_option(draft, parts, "digits",
               draft.graph().add_int(std::numeric_limits<long double>::digits));
  }
  return parts;
}

/// The state of a dtype, by position.
enum State : std::uint8_t {
  kVersion,
  kOrder,
  kSubarray,
  kNames,
  kFields,
  kSize,
  kAlignment,
  kFlags,
  kMetadata
};

/// A time's metadata is `(dict, (unit, multiple, 1, 1))`. Leaves just the dict in `metadata`.
std::string take_time_unit(Draft& draft, NodeId& metadata) {
  const auto pair = draft.parts(metadata);
  require(draft.is(metadata, Kind::Tuple) && pair.size() == 2, "has no unit of time");
  const auto unit = draft.parts(pair[1]);
  require(unit.size() >= 2 && has_text(draft.graph().kind(unit[0])) && draft.is(unit[1], Kind::Int),
          "has no unit of time");
  metadata =
      draft.is(pair[0], Kind::Dict) && draft.graph().children(pair[0]).empty() ? kNone : pair[0];
  const std::string name(draft.graph().text(unit[0]).substr(0, 8));
  const std::int64_t multiple = draft.graph().integer(unit[1]);
  if (name == "generic") return "";
  return "[" + (multiple == 1 ? "" : std::to_string(multiple)) + name + "]";
}

NodeId read_fields(Draft& draft, NodeId names, NodeId fields) {
  require(draft.is(names, Kind::Tuple) && draft.is(fields, Kind::Dict), "has malformed fields");
  std::map<std::string, NodeId, std::less<>> by_name;
  const auto pairs = draft.parts(fields);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto name = draft.text(pairs[i]);
    if (!name) continue;
    draft.budget().spend_bytes(name->size());
    by_name[std::string(*name)] = pairs[i + 1];
  }
  std::vector<NodeId> flat;
  for (const NodeId name : draft.parts(names)) {
    draft.budget().spend_bytes(draft.text(name).value_or("").size());
    const auto found = draft.is(name, Kind::Str) ? by_name.find(*draft.text(name)) : by_name.end();
    require(found != by_name.end(), "lacks a field that it names");
    const auto field = draft.parts(found->second);
    require(draft.is(found->second, Kind::Tuple) && field.size() >= 2, "has a malformed field");
    flat.insert(flat.end(), {name, field[0], field[1], field.size() > 2 ? field[2] : kNone});
  }
  return draft.tuple(flat);
}

/// A pointer takes four bytes in a struct from a 32-bit platform, which leaves no room for ours.
/// Such a struct has no raw bytes in the file, so its fields can be laid out anew.
void make_room_for_pointers(Draft& draft, Parts& parts) {
  auto fields = draft.parts(parts.fields);
  std::uint64_t needed = 0;
  bool objects = false;
  for (std::size_t i = 0; i < fields.size(); i += 4) {
    if (!draft.is(fields[i + 1], Kind::DType)) return;
    const DTypeNode field(draft.graph(), fields[i + 1]);
    objects |= field.has(DTypeNode::kHoldsObjects);
    const std::uint64_t offset = std::exchange(needed, needed + field.item_size());
    fields[i + 2] = draft.graph().add_int(static_cast<std::int64_t>(offset));
  }
  if (!objects || needed <= parts.item_size) return;
  parts.fields = draft.tuple(fields);
  parts.item_size = needed;
  parts.code = "|V" + std::to_string(needed);
  parts.flags &= static_cast<std::uint8_t>(~DTypeNode::kAligned);
}

}  // namespace

bool rewrite_dtype(Draft& draft, NodeId id) {
  const Graph& graph = draft.graph();
  const ObjectNode call(graph, id);
  const auto args = draft.parts(call.args);
  auto state = draft.parts(call.state);
  if (call.how != How::Call || args.empty() || call.state == kNone) return false;
  require(draft.is(call.state, Kind::Tuple) && state.size() >= kMetadata &&
              state.size() <= kMetadata + 1 && draft.text(state[kOrder]).value_or("").size() == 1 &&
              draft.is(state[kSize], Kind::Int) && call.items == kNone && call.entries == kNone,
          "has a state of an unknown layout");
  state.resize(kMetadata + 1, kNone);

  Parts parts;
  const char order = graph.text(state[kOrder])[0];
  if (const auto code = draft.text(args[0])) {
    std::string type(code->substr(0, 32));
    if (type == "M8" || type == "m8") type += take_time_unit(draft, state[kMetadata]);
    parts = plain_parts(draft, order, type);
  } else {
    require(draft.is(args[0], Kind::Global), "has no type");
    parts = plain_parts(draft, '|', "V" + std::to_string(graph.integer(state[kSize])));
    if (draft.is_global(args[0], "numpy", "record")) {
      parts.flags |= DTypeNode::kRecord;
    } else {
      require(order != '>', "of another package is not in native byte order");
      add_option(draft, parts, "type", args[0]);
    }
  }
  if (state[kMetadata] != kNone) add_option(draft, parts, "metadata", state[kMetadata]);
  if (state[kSubarray] != kNone) {
    const auto subarray = draft.parts(state[kSubarray]);
    require(subarray.size() == 2, "has a malformed subarray");
    parts.base = subarray[0];
    parts.shape = draft.is(subarray[1], Kind::Int) ? draft.tuple({subarray[1]}) : subarray[1];
  }
  if (state[kNames] != kNone) {
    parts.fields = read_fields(draft, state[kNames], state[kFields]);
    if (draft.is(state[kFlags], Kind::Int) &&
        (graph.integer(state[kFlags]) & kAlignedStruct) != 0) {
      parts.flags |= DTypeNode::kAligned;
    }
    make_room_for_pointers(draft, parts);
  }
  define(draft, id, parts);
  if (draft.is_python2_str(args[0])) draft.mark_python2_str(graph.child(id, DTypeNode::kCode));
  return true;
}

bool rewrite_string_dtype(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto args = draft.parts(call.args);
  if (call.how != How::Call || args.empty() || args.size() > 2 || !draft.is_bare(id)) return false;
  Parts parts{"|T", 16};
  const bool off =
      args[0] == kFalse || (draft.is(args[0], Kind::Int) && draft.graph().integer(args[0]) == 0);
  add_option(draft, parts, "coerce", off ? kFalse : kTrue);
  if (args.size() == 2) add_option(draft, parts, "na_object", args[1]);
  define(draft, id, parts);
  return true;
}

NodeId add_plain_dtype(Draft& draft, std::string_view code) {
  require(!code.empty(), "has no type string");
  const std::string type(code.substr(1));
  const Parts parts = plain_parts(draft, code[0], type);
  return define(draft, draft.graph().add_placeholder(), parts);
}

NodeId add_struct_dtype(Draft& draft, const std::vector<NodeId>& fields, std::uint64_t item_size) {
  const Parts parts{"|V" + std::to_string(item_size), item_size, draft.tuple(fields)};
  return define(draft, draft.graph().add_placeholder(), parts);
}

NodeId add_subarray_dtype(Draft& draft, NodeId base, NodeId shape) {
  const auto size =
      checked_byte_count(draft.graph(), shape, DTypeNode(draft.graph(), base).item_size());
  if (!size) throw_bad_pickle("a dtype has a malformed subarray");
  const Parts parts{"|V" + std::to_string(*size), *size, kNone, base, shape};
  return define(draft, draft.graph().add_placeholder(), parts);
}

}  // namespace firkin::pickle
