#include "capture.h"
#include "firkin/code.h"
#include "firkin/error.h"
#include "graph/cycles.h"
#include "graph/text.h"
#include "numpy_api.h"

namespace firkin {
namespace {

constexpr int kPickleProtocol = 4;
/// Real reducers wrap their object a few times at most.
constexpr std::uint16_t kMaxFreshness = 20'000;

nb::object part(nb::handle tuple, Py_ssize_t index) {
  if (index >= PyTuple_GET_SIZE(tuple.ptr())) return {};
  PyObject* item = PyTuple_GET_ITEM(tuple.ptr(), index);
  return item == Py_None ? nb::object() : nb::borrow(item);
}

bool is_named(nb::handle function, const char* name) {
  const nb::object actual = nb::getattr(function, "__name__", nb::none());
  return PyUnicode_Check(actual.ptr()) && PyUnicode_CompareWithASCIIString(actual.ptr(), name) == 0;
}

bool is_from(nb::handle function, std::string_view package) {
  const nb::object module = nb::getattr(function, "__module__", nb::none());
  return PyUnicode_Check(module.ptr()) && from_str(module).starts_with(package);
}

/// Keys and values in turn.
nb::object flatten(nb::handle pairs) {
  nb::list flat;
  for (const nb::handle pair : pairs) {
    if (!PyTuple_Check(pair.ptr()) || nb::len(pair) != 2) {
      throw UnsavableError("its __reduce__ gives dict items that are not pairs");
    }
    flat.append(pair[0]);
    flat.append(pair[1]);
  }
  return flat;
}

}  // namespace

void Capture::describe_object(nb::handle object, NodeId id) {
  if (freshness_ == kMaxFreshness) {
    throw UnsavableError("its __reduce__ or __getstate__ makes new objects without end");
  }
  ++freshness_;
  describe_saved(object, id, reduce(object));
}

void Capture::describe_saved(nb::handle object, NodeId id, nb::object saved) {
  while (saved.type().is(noted_type_)) {
    remarks_.push_back({id, object, saved[1]});
    saved = nb::object(saved[0]);
  }
  if (saved.type().is(weakly_type_)) {
    graph_.define(id, Kind::Tuple, 0);
    return weak_.push_back({id, object, saved, SIZE_MAX});
  }
  if (PyUnicode_Check(saved.ptr())) saved = saving_.attr("save_singleton")(object, saved);
  if (saved.type().is(name_type_)) return describe_global(saved, id);
  if (saved.type().is(definition_type_)) return describe_definition(saved, id);
  if (!PyTuple_Check(saved.ptr()))
    throw UnsavableError("its __reduce__ must return a string or a tuple");
  describe_recipe(object, id, interpret(object, saved));
}

/// The fields of a Definition are the tag, and then a Code node's children in their order.
void Capture::describe_definition(nb::handle definition, NodeId id) {
  std::array<NodeId, CodeNode::kSlotCount> children{};
  for (std::size_t i = 0; i < children.size(); ++i) {
    const nb::object field = definition[i + 1];
    children[i] =
        i < CodeNode::kRecipe ? add(field.ptr()) : add_parts(flatten(field.attr("items")()));
  }
  graph_.define(id, Kind::Code, children.size(), nb::cast<std::uint8_t>(definition[0]));
  for (std::size_t i = 0; i < children.size(); ++i) graph_.set_child(id, i, children[i]);
  const CodeNode code(graph_, id);
  if (!code.is_stored()) packages_.emplace(code.module.substr(0, code.module.find('.')));
}

nb::object Capture::reduce(nb::handle object) {
  auto saver = savers_.find(object.type().ptr());
  if (saver == savers_.end()) {
    kept_.push_back(nb::borrow(object.type()));
    saver = savers_.emplace(object.type().ptr(), saving_.attr("saver_for")(object.type())).first;
  }
  if (!saver->second.is_none()) {
    if (nb::object saved = saver->second(object); !saved.is_none()) return saved;
  }
  return object.attr("__reduce_ex__")(kPickleProtocol);
}

/// Helpers that act on a class passed to them are rewritten to what they mean, so that the audit
/// judges that class and the helper is never called.
Capture::Recipe Capture::interpret(nb::handle object, nb::handle reduced) {
  if (reduced.type().is(recipe_type_)) {
    const nb::object keywords = part(reduced, 4);
    return {.how = static_cast<How>(nb::cast<int>(part(reduced, 0))),
            .callee = part(reduced, 1),
            .via = part(reduced, 2),
            .args = part(reduced, 3),
            .keywords = keywords.is_valid() ? flatten(keywords.attr("items")()) : nb::object(),
            .items = {},
            .entries = {},
            .state = part(reduced, 5),
            .setter = {}};
  }

  Recipe recipe{How::Call,        part(reduced, 0), {}, part(reduced, 1), {}, {}, {},
                part(reduced, 2), part(reduced, 5)};
  if (nb::len(reduced) > 6 || !recipe.callee.is_valid() ||
      PyCallable_Check(recipe.callee.ptr()) == 0 || !recipe.args.is_valid() ||
      !PyTuple_Check(recipe.args.ptr())) {
    throw UnsavableError("its __reduce__ must return a callable and a tuple of arguments");
  }
  if (const nb::object items = part(reduced, 3); items.is_valid())
    recipe.items = own(PySequence_List(items.ptr()));
  if (const nb::object entries = part(reduced, 4); entries.is_valid())
    recipe.entries = flatten(entries);

  const nb::object helper = recipe.callee;
  const nb::object args = recipe.args;
  const nb::object type = part(args, 0);
  if (PyType_Check(helper.ptr()) || !type.is_valid() || !PyType_Check(type.ptr())) return recipe;
  const auto make = [&](How how, nb::object new_args) {
    recipe.how = how;
    recipe.callee = type;
    recipe.args = std::move(new_args);
  };
  const bool three = nb::len(args) == 3;
  if (is_named(helper, "__newobj__")) {
    make(How::New, own(PyTuple_GetSlice(args.ptr(), 1, PY_SSIZE_T_MAX)));
  } else if (three && is_named(helper, "__newobj_ex__")) {
    make(How::New, own(PySequence_Tuple(nb::object(args[1]).ptr())));
    recipe.keywords = flatten(args[2].attr("items")());
  } else if (three && is_named(helper, "_reconstructor") && is_from(helper, "copyreg") &&
             args[1].is(nb::handle(&PyBaseObject_Type)) &&
             Py_TYPE(object.ptr())->tp_new == PyBaseObject_Type.tp_new) {
    make(How::New, {});
  } else if (three && is_named(helper, "_reconstruct") && is_from(helper, "numpy.") &&
             !type.attr("__setstate__")
                  .is(nb::module_::import_("numpy").attr("ndarray").attr("__setstate__"))) {
    make(How::View, nb::make_tuple(nb::module_::import_("numpy").attr("zeros")(args[1], args[2])));
  }
  return recipe;
}

void Capture::describe_recipe(nb::handle object, NodeId id, const Recipe& recipe) {
  const auto optional = [&](const nb::object& value) {
    return value.is_valid() ? add(value.ptr()) : kNone;
  };
  const bool by_name = recipe.callee.type().is(name_type_);
  const NodeId callee = by_name ? add_global(recipe.callee) : add(recipe.callee.ptr());
  const NodeId args = add_parts(recipe.args);
  const std::array<NodeId, ObjectNode::kSlotCount> children{callee,
                                                            optional(recipe.via),
                                                            args,
                                                            add_parts(recipe.keywords),
                                                            add_parts(recipe.items),
                                                            add_parts(recipe.entries),
                                                            add_state(object, recipe),
                                                            optional(recipe.setter)};
  graph_.define(id, Kind::Object, children.size(), static_cast<std::uint8_t>(recipe.how));
  for (std::size_t i = 0; i < children.size(); ++i) graph_.set_child(id, i, children[i]);

  if (graph_.is_text(children[ObjectNode::kVia], "registered")) registered_.push_back(id);

  // A subclass of set reduces to a list, in an order that depends on the hash seed.
  if (PyAnySet_Check(object.ptr()) && args != kNone &&
      PyList_CheckExact(nb::object(recipe.args[0]).ptr())) {
    const nb::handle base = PySet_Check(object.ptr()) ? &PySet_Type : &PyFrozenSet_Type;
    if (object.type().attr("__reduce__").is(base.attr("__reduce__")))
      sets_.push_back(graph_.child(args, 0));
  }
}

/// A tuple of the object's own, which nothing else in the graph shares.
NodeId Capture::add_parts(const nb::object& parts) {
  if (!parts.is_valid() || PySequence_Fast_GET_SIZE(parts.ptr()) == 0) return kNone;
  return add_unshared(parts, Kind::Tuple);
}

NodeId Capture::add_unshared(nb::handle container, Kind kind) {
  // The reducer's result and the recipe hold it. If anything else does, it is part of the model.
  const std::uint16_t freshness = freshness_;
  if (Py_REFCNT(container.ptr()) > 2) freshness_ = 0;
  const NodeId id = graph_.add_placeholder();
  if (kind == Kind::Dict) {
    describe_dict(container.ptr(), id, kind);
  } else {
    describe_sequence(container.ptr(), id, kind);
  }
  freshness_ = freshness;
  return id;
}

NodeId Capture::add_state(nb::handle object, const Recipe& recipe) {
  if (!recipe.state.is_valid()) return kNone;
  PyObject* state = recipe.state.ptr();
  const bool has_hook = recipe.setter.is_valid() || nb::hasattr(object.type(), "__setstate__");
  const auto is_own_dict = [&] {
    return nb::getattr(object, "__dict__", nb::none()).is(recipe.state);
  };
  // A dict of attributes is copied into the new object, so its own identity does not matter.
  if (!PyDict_CheckExact(state) || (has_hook && !is_own_dict())) return add(state);
  return add_unshared(recipe.state, Kind::Dict);
}

/// A `restore` function gets its state before the object exists, so on a cycle some of that state
/// would still be empty, and nothing would say so.
void Capture::refuse_registered_cycles() {
  if (registered_.empty()) return;
  const auto cycle = find_data_cycles(graph_);
  for (const NodeId id : registered_) {
    if (cycle[id] == 0) continue;
    failures_.push_back({id, "a registered class",
                         "what its save function returns leads back to the object itself. Use "
                         "__getstate__ and __setstate__, which can close a cycle",
                         nb::none()});
  }
}

void Capture::describe_global(nb::handle name, NodeId id) {
  const std::string module = from_str(name[0]);
  const std::string qualified = from_str(name[1]);
  if (!is_importable_name(module + "." + qualified)) {
    throw UnsavableError(quoted(module + "." + qualified) +
                         " is not a name that Python could import");
  }
  packages_.insert(module.substr(0, module.find('.')));
  graph_.define(id, Kind::Global, 2);
  graph_.set_child(id, 0, add_short_text(Kind::Str, module));
  graph_.set_child(id, 1, add_short_text(Kind::Str, qualified));
}

NodeId Capture::add_global(nb::handle name) {
  const std::pair key{add(nb::object(name[0]).ptr()), add(nb::object(name[1]).ptr())};
  if (const auto known = globals_.find(key); known != globals_.end()) return known->second;
  const NodeId id = graph_.add_placeholder();
  describe_global(name, id);
  return globals_[key] = id;
}

}  // namespace firkin
