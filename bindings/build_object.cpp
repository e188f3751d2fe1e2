#include <fmt/core.h>

#include <algorithm>

#include "build.h"
#include "firkin/error.h"
#include "graph/paths.h"
#include "graph/text.h"

namespace firkin {
namespace {

nb::object call(nb::handle callable, nb::handle args, nb::handle keywords = {}) {
  return own(PyObject_Call(callable.ptr(), args.ptr(), keywords.ptr()));
}

nb::object prepend(nb::handle first, nb::handle tuple) {
  return own(PySequence_Concat(nb::make_tuple(first).ptr(), tuple.ptr()));
}

/// numpy's own `__setstate__` trusts what it is given, and a view has no need of it.
bool has_state_hook(nb::handle object, How how) {
  const nb::object hook = nb::getattr(object.type(), "__setstate__", nb::none());
  if (hook.is_none() || how != How::View) return !hook.is_none();
  return !hook.is(nb::module_::import_("numpy").attr("ndarray").attr("__setstate__"));
}

bool class_defines(nb::handle type, nb::handle name) {
  for (const nb::handle base : type.attr("__mro__")) {
    if (checked(PySequence_Contains(nb::object(base.attr("__dict__")).ptr(), name.ptr())) != 0)
      return true;
  }
  return false;
}

}  // namespace

nb::dict to_keywords(nb::handle flat) {
  nb::dict keywords;
  for (std::size_t i = 0; !flat.is_none() && i < nb::len(flat); i += 2)
    keywords[flat[i]] = flat[i + 1];
  return keywords;
}

void Builder::import_names() {
  const nb::object resolve = loading_.attr("resolve");
  for (const auto& [id, wanted] : plan_.imports()) {
    if (stages_[id] == Stage::Done) continue;
    try {
      globals_[id] = resolve(to_str(wanted.module), to_str(wanted.name), to_str(wanted.trusted_as));
    } catch (const nb::python_error& error) {
      if (!is_ordinary(error)) throw;
      if (error.matches(hooks_.attr("Error"))) raise_at(id, error);
      const char* advice =
          wanted.module == "__main__"
              ? "It was defined in the script or notebook that saved the model. Define it here too "
                "before loading, or move it to a module."
              : "Install the package that provides it, or put its module on sys.path.";
      raise_error(
          "IncompatibleError",
          fmt::format("cannot load {}: importing {}.{} raised {}. {}", Paths(graph_).to(id),
                      wanted.module, wanted.name, describe_exception(error.value()), advice),
          error.value());
    }
    slots_[id].object = globals_[id].inc_ref().ptr();
    stages_[id] = Stage::Done;
  }
}

void Builder::refuse_shadowing_keys() const {
  for (const auto& [object, key] : plan_.extra_keys()) {
    if (stages_[object] == Stage::Done) continue;
    const NodeId callee = ObjectNode(graph_, object).callee;
    if (!class_defines(globals_.at(callee), to_str(graph_.text(key)))) continue;
    const auto wanted = std::ranges::lower_bound(plan_.imports(), callee, {},
                                                 [](const auto& each) { return each.first; });
    const Need need{wanted->second.module + "." + wanted->second.name, Paths(graph_).to(object),
                    "its attribute " + quoted(graph_.text(key)) +
                        " would hide something of the installed class",
                    1};
    throw UntrustedError("cannot load the model without trust. " + describe_needs({need}),
                         {need.name});
  }
}

nb::object Builder::create_object(NodeId id) {
  const ObjectNode node(graph_, id);
  const nb::object callee = take(node.callee);
  const nb::object args = node.args == kNone ? nb::tuple() : take(node.args);
  switch (node.how) {
    case How::New:
      if (!PyType_Check(callee.ptr())) raise_type_error("it is not a class");
      return call(callee.attr("__new__"), prepend(callee, args), to_keywords(take(node.keywords)));
    case How::Call:
      return call(callee, args);
    case How::View:
      return hooks_.attr("view_as")(args[0], callee);
    case How::Method:
      return hooks_.attr("bind")(callee, args[0], make_leaf(node.via));
    case How::Adapted:
      break;
  }
  return call(adapter_for(node, callee).attr("make"), nb::make_tuple(callee),
              to_keywords(take(node.keywords)));
}

nb::object Builder::adapter_for(const ObjectNode& node, nb::handle type) {
  nb::object& adapter = adapters_[{node.callee, node.via}];
  if (!adapter.is_valid())
    adapter = hooks_.attr("adapter_for")(to_str(graph_.text(node.via)), type);
  return adapter;
}

/// In pickle's order: items, then entries, then state.
void Builder::fill_object(NodeId id, nb::handle object) {
  const ObjectNode node(graph_, id);
  if (node.items != kNone) {
    const nb::object items = take(node.items);
    if (nb::hasattr(object, "extend")) {
      object.attr("extend")(nb::list(items));
    } else {
      for (const nb::handle item : items) object.attr("append")(item);
    }
  }
  if (node.entries != kNone) fill_hashed(id, node.entries, nb::borrow(object), take(node.entries));
  if (node.state == kNone) return;

  const nb::object state = take(node.state);
  if (node.setter != kNone) {
    take(node.setter)(object, state);
  } else if (node.how == How::Adapted) {
    adapters_.at({node.callee, node.via}).attr("fill")(object, state);
  } else if (has_state_hook(object, node.how)) {
    object.attr("__setstate__")(state);
  } else {
    set_attributes(id, object, state);
  }
}

void Builder::set_attributes(NodeId id, nb::handle object, nb::handle state) {
  const bool has_slots = PyTuple_Check(state.ptr()) && nb::len(state) == 2;
  const nb::object attributes = has_slots ? nb::object(state[0]) : nb::borrow(state);
  const nb::object slots = has_slots ? nb::object(state[1]) : nb::none();
  for (const nb::handle part : {attributes, slots}) {
    if (!part.is_none() && !PyDict_Check(part.ptr())) raise_type_error("its state is not a dict");
  }
  if (!attributes.is_none() && nb::len(attributes) > 0) {
    const nb::object target = object.attr("__dict__");
    const bool reorder = prepared_.contains(id);
    for (const auto [key, value] : nb::borrow<nb::dict>(attributes)) {
      PyObject* name = key.inc_ref().ptr();
      if (PyUnicode_CheckExact(name)) PyUnicode_InternInPlace(&name);
      const nb::object interned = nb::steal(name);
      if (reorder) target.attr("pop")(interned, nb::none());
      checked(PyObject_SetItem(target.ptr(), name, value.ptr()));
    }
  }
  if (slots.is_none()) return;
  for (const auto [key, value] : nb::borrow<nb::dict>(slots)) nb::setattr(object, key, value);
}

}  // namespace firkin
