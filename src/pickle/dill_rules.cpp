#include <algorithm>
#include <array>
#include <charconv>

#include "firkin/code.h"
#include "pickle/names.h"
#include "pickle/own_rules.h"

// The helpers with which dill and cloudpickle spell ordinary values.

namespace firkin::pickle {
namespace {

constexpr std::string_view kCloudpickle = "cloudpickle.cloudpickle";
constexpr std::string_view kDill = "dill._dill";

/// Each looks a type up by a name of its own, most of which are from Python 2's `types`.
constexpr auto kTypes = std::to_array<std::pair<std::string_view, Name>>({
    {"BooleanType", {"builtins", "bool"}},
    {"ClassType", {"builtins", "type"}},
    {"CodeType", {"types", "CodeType"}},
    {"ComplexType", {"builtins", "complex"}},
    {"DictProxyType", {"builtins", "mappingproxy"}},
    {"DictType", {"builtins", "dict"}},
    {"DictionaryType", {"builtins", "dict"}},
    {"EllipsisType", {"builtins", "ellipsis"}},
    {"FloatType", {"builtins", "float"}},
    {"FunctionType", {"types", "FunctionType"}},
    {"GenericAlias", {"types", "GenericAlias"}},
    {"IntType", {"builtins", "int"}},
    {"ItemGetterType", {"operator", "itemgetter"}},
    {"AttrGetterType", {"operator", "attrgetter"}},
    {"LambdaType", {"types", "FunctionType"}},
    {"ListType", {"builtins", "list"}},
    {"LongType", {"builtins", "int"}},
    {"MappingProxyType", {"builtins", "mappingproxy"}},
    {"MethodType", {"types", "MethodType"}},
    {"NoneType", {"builtins", "NoneType"}},
    {"NotImplementedType", {"builtins", "NotImplementedType"}},
    {"ObjectType", {"builtins", "object"}},
    {"PartialType", {"functools", "partial"}},
    {"SimpleNamespace", {"types", "SimpleNamespace"}},
    {"SliceType", {"builtins", "slice"}},
    {"StringType", {"builtins", "str"}},
    {"TupleType", {"builtins", "tuple"}},
    {"TypeType", {"builtins", "type"}},
    {"UnboundMethodType", {"types", "MethodType"}},
    {"UnicodeType", {"builtins", "str"}},
    {"XRangeType", {"builtins", "range"}},
});

/// The text of the only argument of a bare call, if it is short.
std::string only_argument(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() != 1 || !draft.text(args[0]) ||
      draft.graph().in_buffer(args[0]))
    return "";
  return std::string(*draft.text(args[0]));
}

bool replace_by_name(Draft& draft, NodeId id, Name written) {
  if (!is_global_name(written.module, written.name)) return false;
  const Name name = present_name(written, 3);
  draft.replace(id, draft.global(name.module, name.name));
  return true;
}

bool type_by_name(Draft& draft, NodeId id) {
  const std::string name = only_argument(draft, id);
  const auto found = std::ranges::find(kTypes, name, [](const auto& each) { return each.first; });
  if (found != kTypes.end()) return replace_by_name(draft, id, found->second);
  return replace_by_name(draft, id, {name.ends_with("Type") ? "types" : "builtins", name});
}

/// `_eval_repr` evaluates any text, but is given only these.
bool evaluated(Draft& draft, NodeId id) {
  const std::string whole = only_argument(draft, id);
  if (whole == "Ellipsis" || whole == "NotImplemented")
    return replace_by_name(draft, id, {"builtins", whole});
  std::string_view text = whole;
  if (text.starts_with('x')) text.remove_prefix(1);
  if (!text.starts_with("range(") || !text.ends_with(')')) return false;
  std::vector<NodeId> numbers;
  for (text.remove_prefix(6); !text.empty(); text.remove_prefix(text.starts_with(", ") ? 2 : 1)) {
    std::int64_t number = 0;
    const auto parsed = std::from_chars(text.begin(), text.end(), number);
    text = {parsed.ptr, text.end()};
    if (parsed.ec != std::errc() || (text != ")" && !text.starts_with(", ")) || numbers.size() == 3)
      return false;
    numbers.push_back(draft.graph().add_int(number));
  }
  if (numbers.size() == 1) numbers.insert(numbers.begin(), draft.graph().add_int(0));
  if (numbers.size() == 2) numbers.push_back(draft.graph().add_int(1));
  draft.remake(id, How::Call, draft.global("builtins", "range"), numbers);
  return true;
}

/// `_create_array(reconstruct, args, state, attributes)` is numpy's own reduction, spelt as a call.
bool array(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() < 3 || args.size() > 4 ||
      !draft.is(args[0], Kind::Global) || !draft.is(args[1], Kind::Tuple))
    return false;
  const auto type = draft.parts(args[1]);
  const bool of_numpy = !type.empty() && draft.is(type[0], Kind::Global) &&
                        GlobalNode(draft.graph(), type[0]).module.starts_with("numpy");
  // numpy's own subclasses make their attributes again by themselves.
  if (args.size() == 4 && !draft.graph().children(args[3]).empty() && !of_numpy) return false;
  draft.remake(id, How::Call, args[0], type);
  draft.graph().set_child(id, ObjectNode::kState, args[2]);
  return true;
}

/// `_create_namedtuple(name, fields, module)` first tries to import it.
bool named_tuple(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() < 3 || !draft.text(args[0]) || !draft.text(args[2]))
    return false;
  return replace_by_name(draft, id, {*draft.text(args[2]), *draft.text(args[0])});
}

bool module_by_name(Draft& draft, NodeId id) {
  const std::string name = only_argument(draft, id);
  if (!is_global_name(name, "_")) return false;
  Graph& graph = draft.graph();
  const auto form = static_cast<std::uint8_t>(CodeNode::Form::Module);
  draft.replace(id,
                graph.add_node(Kind::Code,
                               {graph.add_str(name), graph.add_str(""), kNone, kNone, kNone, kNone},
                               form | CodeNode::kImportable));
  return true;
}

bool is_module(const Draft& draft, NodeId id) {
  return draft.is(id, Kind::Code) && CodeNode(draft.graph(), id).form == CodeNode::Form::Module;
}

/// `_getattr(cls, name, repr)`, or `_get_attr(holder, name)`, whose holder may be a module.
bool member(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() < 2 || args.size() > 3 || !draft.text(args[1]))
    return false;
  const bool builtin = draft.graph().is_text(args[0], "builtins");
  if (builtin || is_module(draft, args[0])) {
    const std::string module =
        builtin ? "builtins" : std::string(CodeNode(draft.graph(), args[0]).module);
    const std::string name(draft.text(args[1])->substr(0, Graph::kLongText));
    return replace_by_name(draft, id, {module, name});
  }
  draft.remake(id, How::Call, draft.global("builtins", "getattr"), {args[0], args[1]});
  return true;
}

/// `MethodType(function, owner)`
bool method(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() < 2 || args.size() > 3 || args[1] == kNone ||
      (!draft.is(args[0], Kind::Global) && !draft.is(args[0], Kind::Code)))
    return false;
  draft.remake(id, How::Method, args[0], {args[1]});
  return true;
}

/// Old dill's `_create_ftype(partial, function, args, keywords)`.
bool partial(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() != 4 || !draft.is_global(args[0], "functools", "partial"))
    return false;
  draft.remake(id, How::Call, args[0], {args[1]});
  draft.graph().set_child(id, ObjectNode::kState, draft.tuple({args[1], args[2], args[3], kNone}));
  return true;
}

constexpr auto kRules = std::to_array<Rule>({
    {"types", "MethodType", method},
    {kCloudpickle, "_builtin_type", type_by_name},
    {kCloudpickle, "subimport", module_by_name},
    {kDill, "_create_array", array},
    {kDill, "_create_ftype", partial},
    {kDill, "_create_namedtuple", named_tuple},
    {kDill, "_eval_repr", evaluated},
    {kDill, "_get_attr", member},
    {kDill, "_getattr", member},
    {kDill, "_import_module", module_by_name},
    {kDill, "_load_type", type_by_name},
});

}  // namespace

std::span<const Rule> dill_rules() { return kRules; }

}  // namespace firkin::pickle
