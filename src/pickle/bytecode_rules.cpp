#include <array>

#include "firkin/code.h"
#include "graph/text.h"
#include "pickle/own_rules.h"

// cloudpickle and dill store a function or class that cannot be imported as bytecode. Nothing is
// kept of it but its name, under which the caller may supply a replacement.

namespace firkin::pickle {
namespace {

constexpr std::string_view kCloudpickle = "cloudpickle.cloudpickle";
constexpr std::string_view kDill = "dill._dill";
/// The module of a code object, which has none of its own.
constexpr std::string_view kNoModule = "<bytecode>";

std::string short_text(const Draft& draft, std::optional<NodeId> id) {
  return printable(draft.text(id.value_or(kNone)).value_or(""));
}

/// What is known of a name so far. Each source only fills in what is still missing.
class CodeName {
 public:
  explicit CodeName(Draft& draft) : draft_(draft) {}

  void from_attributes(NodeId dict) {
    if (!draft_.is(dict, Kind::Dict)) return;
    offer_module(draft_.find(dict, "__module__"));
    offer_name(draft_.find(dict, "__qualname__"));
  }
  void offer_module(std::optional<NodeId> id) {
    if (module_.empty()) module_ = short_text(draft_, id);
  }
  void offer_name(std::optional<NodeId> id) {
    if (name_.empty()) name_ = short_text(draft_, id);
  }

  /// A class is stored without the function or class that it was defined in, which its methods
  /// still have in their names.
  void from_methods(NodeId attributes, NodeId class_name) {
    const std::string tail = "." + short_text(draft_, class_name) + ".";
    const auto pairs = draft_.parts(attributes);
    for (std::size_t i = 1; i < pairs.size() && name_.empty(); i += 2) {
      const NodeId method = draft_.resolve(pairs[i]);
      if (!draft_.is(method, Kind::Code)) continue;
      const std::string_view full = CodeNode(draft_.graph(), method).name;
      const std::string key = short_text(draft_, pairs[i - 1]);
      if (full.ends_with(tail + key)) name_ = full.substr(0, full.size() - key.size() - 1);
    }
  }

  /// dill gives a module's globals as `module.__dict__`, and the main module's as `__main__`.
  void from_globals(NodeId globals) {
    if (draft_.is(globals, Kind::Global)) {
      if (GlobalNode(draft_.graph(), globals).name == "__dict__")
        offer_module(draft_.graph().child(globals, 0));
    } else {
      offer_module(draft_.is(globals, Kind::Dict) ? draft_.find(globals, "__name__") : globals);
    }
  }

  void from_code(NodeId code) {
    if (!draft_.is(code, Kind::Code)) return;
    if (!draft_.graph().is_text(draft_.graph().child(code, CodeNode::kModule), kNoModule)) {
      offer_module(draft_.graph().child(code, CodeNode::kModule));
    }
    offer_name(draft_.graph().child(code, CodeNode::kName));
  }

  bool stand_for(NodeId id) {
    draft_.replace(id, add_opaque_code(draft_.graph(), module_.empty() ? "__main__" : module_,
                                       name_.empty() ? "<unnamed>" : name_));
    return true;
  }

 private:
  Draft& draft_;
  std::string module_;
  std::string name_;
};

/// The arguments, with None for any of the first eight that is missing.
std::vector<NodeId> padded_args(Draft& draft, NodeId id) {
  auto args = draft.args(id);
  args.resize(std::max<std::size_t>(args.size(), 8), kNone);
  return args;
}

/// In every Python, the file's name and then the function's follow a tuple of names.
bool code_object(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  std::string name;
  for (std::size_t i = 2; i < args.size() && name.empty(); ++i) {
    if (draft.is(args[i - 2], Kind::Tuple) && has_text(draft.graph().kind(args[i - 1])))
      name = short_text(draft, args[i]);
  }
  draft.replace(id, add_opaque_code(draft.graph(), kNoModule, name.empty() ? "<unnamed>" : name));
  return true;
}

/// `make(code, globals, name, ...)`, whose state is `(__dict__, attributes)`.
bool function(Draft& draft, NodeId id) {
  const auto args = padded_args(draft, id);
  const NodeId state = draft.graph().child(id, ObjectNode::kState);
  CodeName name(draft);
  if (draft.is(state, Kind::Tuple) && draft.graph().children(state).size() == 2)
    name.from_attributes(draft.graph().child(state, 1));
  name.from_globals(args[1]);
  name.offer_name(args[2]);
  name.from_code(args[0]);
  return name.stand_for(id);
}

/// Old cloudpickle: `_make_skel_func(code, cells, globals)`.
bool empty_function(Draft& draft, NodeId id) {
  const auto args = padded_args(draft, id);
  CodeName name(draft);
  name.from_globals(args[2]);
  name.from_code(args[0]);
  return name.stand_for(id);
}

/// Old cloudpickle: `_fill_function(function, state)`, and the same for a class. Others may refer
/// to the empty one, which is the same object, so it is that which gets the better name.
bool filled(Draft& draft, NodeId id) {
  const auto args = padded_args(draft, id);
  if (!draft.is(args[0], Kind::Code)) return false;
  CodeName name(draft);
  name.from_attributes(args[1]);
  if (draft.is(args[1], Kind::Dict) && draft.find(args[1], "closure_values")) {
    name.offer_module(draft.find(args[1], "module"));
    name.offer_name(draft.find(args[1], "qualname"));
  }
  name.from_code(args[0]);
  name.stand_for(id);
  draft.replace(draft.resolve(args[0]), id);
  return true;
}

/// `_create_type(metaclass, name, bases, attributes)`, or cloudpickle's, whose state has the rest.
bool type(Draft& draft, NodeId id) {
  const auto args = padded_args(draft, id);
  const auto state = draft.parts(draft.graph().child(id, ObjectNode::kState));
  CodeName name(draft);
  name.from_attributes(args[3]);
  if (!state.empty()) name.from_attributes(state[0]);
  name.from_methods(state.empty() ? args[3] : state[0], args[1]);
  name.offer_name(args[1]);
  return name.stand_for(id);
}

/// `_make_skeleton_enum(bases, name, qualname, members, module, ...)`
bool enumeration(Draft& draft, NodeId id) {
  const auto args = padded_args(draft, id);
  CodeName name(draft);
  name.offer_name(args[2]);
  name.offer_module(args[4]);
  return name.stand_for(id);
}

/// `dynamic_subimport(name, contents)`
bool whole_module(Draft& draft, NodeId id) {
  CodeName name(draft);
  name.offer_module(padded_args(draft, id)[0]);
  name.offer_name(draft.graph().add_str("<module>"));
  return name.stand_for(id);
}

constexpr auto kRules = std::to_array<Rule>({
    {"abc", "ABCMeta", rewrite_metaclass_call},
    {"types", "CodeType", code_object},
    {"types", "FunctionType", function},
    {"types", "new_class", rewrite_metaclass_call},
    {kCloudpickle, "_fill_function", filled},
    {kCloudpickle, "_make_function", function},
    {kCloudpickle, "_make_skel_func", empty_function},
    {kCloudpickle, "_make_skeleton_class", type},
    {kCloudpickle, "_make_skeleton_enum", enumeration},
    {kCloudpickle, "_rehydrate_skeleton_class", filled},
    {kCloudpickle, "dynamic_subimport", whole_module},
    {kDill, "_create_code", code_object},
    {kDill, "_create_function", function},
    {kDill, "_create_type", type},
    {kDill, "_unmarshal", code_object},
});

}  // namespace

std::span<const Rule> bytecode_rules() { return kRules; }

/// dill's `new_class` has a fourth argument, `partial(_setitems, source=attributes)`.
bool rewrite_metaclass_call(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (args.size() < 3 || !draft.is(args[0], Kind::Str) || !draft.is(args[2], Kind::Dict))
    return false;
  CodeName name(draft);
  name.from_attributes(args[2]);
  if (args.size() == 4 && draft.is(args[3], Kind::Object)) {
    const ObjectNode partial(draft.graph(), args[3]);
    for (const NodeId holder : {partial.args, partial.state}) {
      for (const NodeId part : draft.parts(holder))
        name.from_attributes(draft.find(part, "source").value_or(kNone));
    }
  }
  name.offer_name(args[0]);
  return name.stand_for(id);
}

}  // namespace firkin::pickle
