#include <algorithm>
#include <array>

#include "graph/text.h"
#include "pickle/literals.h"
#include "pickle/names.h"
#include "pickle/opcodes.h"
#include "pickle/own_rules.h"
#include "policy/catalog.h"

namespace firkin::pickle {
namespace {

bool is_call(const Draft& draft, NodeId id) {
  return ObjectNode(draft.graph(), id).how == How::Call;
}

bool is_sequence(const Draft& draft, NodeId id) {
  return draft.is(id, Kind::List) || draft.is(id, Kind::Tuple);
}

/// Below protocol 4, a set is made from a list.
template <Kind kKind>
bool set_from_list(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() > 1 || (!args.empty() && !is_sequence(draft, args[0])))
    return false;
  draft.replace(id, draft.graph().add_node(kKind, draft.parts(args.empty() ? kNone : args[0])));
  return true;
}

/// `bytes()`, `bytearray(bytes)`, or Python 2's `bytearray(text, "latin-1")`.
template <Kind kKind>
bool bytes_from_call(Draft& draft, NodeId id) {
  Graph& graph = draft.graph();
  const auto args = draft.args(id);
  if (!draft.is_bare(id)) return false;
  std::optional<NodeId> made;
  if (args.empty()) made = graph.add_text(kKind, "");
  if (args.size() == 1) made = draft.as_bytes(args[0], kKind);
  if (args.size() == 2 && draft.is(args[0], Kind::Str) && graph.is_text(args[1], "latin-1")) {
    draft.budget().spend_bytes(graph.text_size(args[0]));
    if (const auto bytes = to_latin1(graph.text(args[0]))) made = graph.add_text(kKind, *bytes);
  }
  if (made) draft.replace(id, *made);
  return made.has_value();
}

/// Some releases make a complex number by `__new__`, and others by a call.
bool complex_number(Draft& draft, NodeId id) {
  const ObjectNode object(draft.graph(), id);
  if (object.how != How::New || object.keywords != kNone) return false;
  draft.remake(id, How::Call, object.callee, draft.args(id));
  return true;
}

/// The types that have no importable name are pickled as `type(None)` and the like.
bool call_of_type(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (args.size() != 1) return rewrite_metaclass_call(draft, id);
  if (!draft.is_bare(id)) return false;
  const char* name = args[0] == kNone                                         ? "NoneType"
                     : draft.is_global(args[0], "builtins", "Ellipsis")       ? "ellipsis"
                     : draft.is_global(args[0], "builtins", "NotImplemented") ? "NotImplementedType"
                                                                              : nullptr;
  if (name != nullptr) draft.replace(id, draft.global("builtins", name));
  return name != nullptr;
}

/// Up to Python 3.3, the entries are an argument: a list of pairs.
bool ordered_dict(Draft& draft, NodeId id) {
  const ObjectNode object(draft.graph(), id);
  const auto args = draft.args(id);
  if (object.how != How::Call || args.size() != 1 || !is_sequence(draft, args[0]) ||
      object.entries != kNone)
    return false;
  std::vector<NodeId> entries;
  for (const NodeId pair : draft.parts(args[0])) {
    if (!is_sequence(draft, pair) || draft.graph().children(pair).size() != 2) return false;
    entries.insert(entries.end(), {draft.graph().child(pair, 0), draft.graph().child(pair, 1)});
  }
  draft.remake(id, How::Call, object.callee);
  if (!entries.empty()) draft.graph().set_child(id, ObjectNode::kEntries, draft.tuple(entries));
  return true;
}

/// The class of a value, where the graph shows it.
std::optional<NodeId> class_of(Draft& draft, NodeId value) {
  constexpr auto kBuiltins =
      std::to_array<std::pair<Kind, std::string_view>>({{Kind::Int, "int"},
                                                        {Kind::Float, "float"},
                                                        {Kind::Str, "str"},
                                                        {Kind::Bytes, "bytes"},
                                                        {Kind::ByteArray, "bytearray"},
                                                        {Kind::List, "list"},
                                                        {Kind::Tuple, "tuple"},
                                                        {Kind::Set, "set"},
                                                        {Kind::FrozenSet, "frozenset"},
                                                        {Kind::Dict, "dict"}});
  for (const auto& [kind, name] : kBuiltins) {
    if (draft.is(value, kind)) return draft.global("builtins", name);
  }
  if (draft.is(value, Kind::Array) || draft.is(value, Kind::ObjectArray))
    return draft.global("numpy", "ndarray");
  if (!draft.is(value, Kind::Object)) return std::nullopt;
  const ObjectNode object(draft.graph(), value);
  const NodeId callee = draft.resolve(object.callee);
  if (object.how == How::Method || !draft.is(callee, Kind::Global)) return std::nullopt;
  // Only its spelling, or the catalog, tells a class that was called from a function.
  const GlobalNode type(draft.graph(), callee);
  const bool is_class = object.how != How::Call || find_entry(type.module, type.name) != nullptr ||
                        std::ranges::any_of(type.name, [](char c) { return c >= 'A' && c <= 'Z'; });
  return is_class ? std::optional(callee) : std::nullopt;
}

/// `getattr(cls, name)` is a dotted name, and `getattr(instance, name)` a bound method.
bool attribute(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() != 2 ||
      !is_identifier(draft.text(args[1]).value_or("").substr(0, Graph::kLongText)))
    return false;
  const bool of_class = draft.is(args[0], Kind::Global);
  const auto holder = of_class ? args[0] : class_of(draft, args[0]);
  if (!holder) return false;
  const GlobalNode type(draft.graph(), *holder);
  const std::string name = std::string(type.name).append(".").append(*draft.text(args[1]));
  if (!is_global_name(type.module, name)) return false;
  const Name present = present_name({type.module, name}, kHighestProtocol);
  const NodeId member = draft.global(present.module, present.name);
  if (of_class) {
    draft.replace(id, member);
  } else {
    draft.remake(id, How::Method, member, {args[0]});
  }
  return true;
}

/// `__newobj__(cls, *args)`, and scikit-learn's `newObj(cls)`.
bool new_object(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!is_call(draft, id) || args.empty()) return false;
  draft.remake(id, How::New, args[0], {args.begin() + 1, args.end()});
  return true;
}

/// `__newobj_ex__(cls, args, keywords)`
bool new_object_with_keywords(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!is_call(draft, id) || args.size() != 3 || !draft.is(args[1], Kind::Tuple) ||
      !draft.is(args[2], Kind::Dict))
    return false;
  draft.remake(id, How::New, args[0], draft.parts(args[1]));
  const auto keywords = draft.parts(args[2]);
  if (!keywords.empty()) draft.graph().set_child(id, ObjectNode::kKeywords, draft.tuple(keywords));
  return true;
}

/// `_reconstructor(cls, base, value)`, by which protocols 0 and 1 make a subclass of a builtin.
bool reconstructor(Draft& draft, NodeId id) {
  Graph& graph = draft.graph();
  const ObjectNode call(graph, id);
  const auto args = draft.args(id);
  if (call.how != How::Call || args.size() != 3 || call.items != kNone || call.entries != kNone ||
      call.setter != kNone)
    return false;
  // Neither of these bases has any contents.
  if ((args[2] == kNone && draft.is_global(args[1], "builtins", "object")) ||
      (draft.is_global(args[1], "datetime", "tzinfo") &&
       draft.is_object(args[2], "datetime", "tzinfo"))) {
    draft.remake(id, How::New, args[0]);
    return true;
  }
  const bool list = draft.is(args[2], Kind::List) && draft.is_global(args[1], "builtins", "list");
  if (list || (draft.is(args[2], Kind::Dict) && draft.is_global(args[1], "builtins", "dict"))) {
    draft.remake(id, How::New, args[0]);
    const auto contents = draft.parts(args[2]);
    if (!contents.empty())
      graph.set_child(id, list ? ObjectNode::kItems : ObjectNode::kEntries, draft.tuple(contents));
    return true;
  }
  if (class_of(draft, args[2]) != args[1] || draft.is(args[2], Kind::Object)) return false;
  draft.adapt(id, args[0], "pickles.builtin_subclass", {{"value", args[2]}}, call.state);
  return true;
}

constexpr auto kRules = std::to_array<Rule>({
    {"_codecs", "encode", [](Draft&, NodeId) { return false; }},  // The machine's.
    {"builtins", "bytearray", bytes_from_call<Kind::ByteArray>},
    {"builtins", "bytes", bytes_from_call<Kind::Bytes>},
    {"builtins", "complex", complex_number},
    {"builtins", "frozenset", set_from_list<Kind::FrozenSet>},
    {"builtins", "getattr", attribute},
    {"builtins", "set", set_from_list<Kind::Set>},
    {"builtins", "type", call_of_type},
    {"collections", "OrderedDict", ordered_dict},
    {"copyreg", "__newobj__", new_object},
    {"copyreg", "__newobj_ex__", new_object_with_keywords},
    {"copyreg", "_reconstructor", reconstructor},
    {"sklearn.metrics._dist_metrics", "newObj", new_object},
    {"sklearn.neighbors._ball_tree", "newObj", new_object},
    {"sklearn.neighbors._dist_metrics", "newObj", new_object},
    {"sklearn.neighbors._kd_tree", "newObj", new_object},
    {"sklearn.neighbors.ball_tree", "newObj", new_object},
    {"sklearn.neighbors.dist_metrics", "newObj", new_object},
    {"sklearn.neighbors.kd_tree", "newObj", new_object},
});

}  // namespace

std::span<const Rule> python_rules() { return kRules; }

/// `helper(cls, checksum, state)`, where the state may instead come later.
bool rewrite_cython(Draft& draft, NodeId id) {
  Graph& graph = draft.graph();
  const ObjectNode call(graph, id);
  const auto args = draft.args(id);
  if (call.how != How::Call || args.size() != 3 || !draft.is(args[0], Kind::Global) ||
      (args[2] != kNone && call.state != kNone) || call.items != kNone || call.entries != kNone ||
      call.setter != kNone) {
    return false;
  }
  const NodeId state = args[2] != kNone ? args[2] : call.state;
  const GlobalNode type(graph, args[0]);
  if (type.module == "sklearn._loss._loss") {
    // Such a loss has one field or none, and its constructor takes just that.
    draft.remake(id, How::Call, args[0], draft.parts(state));
    graph.set_child(id, ObjectNode::kState, kNone);
    return true;
  }
  draft.adapt(id, args[0], "pickles.cython", {{"checksum", args[1]}}, state);
  return true;
}

}  // namespace firkin::pickle
