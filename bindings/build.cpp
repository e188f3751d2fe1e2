#include "build.h"

#include <fmt/core.h>

#include "firkin/error.h"
#include "graph/cycles.h"
#include "graph/describe.h"
#include "graph/pages.h"
#include "graph/paths.h"
#include "numpy_api.h"

namespace firkin {
namespace {

/// Nothing that is being built is garbage, and scanning it again and again would take most of the
/// time that a large model needs.
class PausedCollector {
 public:
  PausedCollector() : was_enabled_(PyGC_Disable() != 0) {}
  PausedCollector(const PausedCollector&) = delete;
  PausedCollector& operator=(const PausedCollector&) = delete;
  ~PausedCollector() {
    if (was_enabled_) PyGC_Enable();
  }

 private:
  bool was_enabled_;
};

bool can_be_shell(Kind kind) {
  return kind == Kind::List || kind == Kind::Set || kind == Kind::Dict || kind == Kind::ObjectArray;
}

}  // namespace

Builder::Builder(const Plan& plan, nb::handle loading)
    : plan_(plan), graph_(plan.graph()), loading_(nb::borrow(loading)) {}

Builder::~Builder() {
  for (const Slot& slot : slots_) Py_XDECREF(slot.object);
}

nb::object Builder::build() {
  plan_.require_trusted();
  reserve_large(slots_, graph_.size());
  for (const std::uint32_t references : plan_.references())
    slots_.push_back({nullptr, references, 0});
  stages_.resize(graph_.size());
  for (const auto& [id, object] : reused_) adopt(id, object);
  for (const NodeId id : kept_) ++slots_[id].uses;
  use_existing_code();
  import_names();
  refuse_shadowing_keys();

  const PausedCollector paused;
  try {
    if (must_enter(graph_.root())) stack_.push_back(graph_.root());
    walk();
    if (!code_steps_.empty()) loading_.attr("code").attr("finish")();
    return take(graph_.root());
  } catch (const nb::python_error& error) {
    if (!is_ordinary(error)) throw;
    raise_at(stack_.empty() ? graph_.root() : stack_.back(), error);
  }
}

void Builder::walk() {
  while (!stack_.empty()) {
    const NodeId id = stack_.back();
    if (stages_[id] != Stage::Done) {
      if (graph_.kind(id) == Kind::Code ? descend_code(id) : descend(id)) continue;
      finish(id);
      if (steps_ % 65536 == 0) checked(PyErr_CheckSignals());
    }
    stack_.pop_back();
  }
}

/// Moves on to the first child that does not exist yet, if there is one.
bool Builder::descend(NodeId id) {
  const auto children = graph_.children(id);
  Slot& slot = slots_[id];
  const std::size_t shell_at = wants_shell(id) ? prerequisites(graph_, id).size() : SIZE_MAX;
  for (; slot.next < children.size(); ++slot.next) {
    if (slot.next == shell_at && slot.object == nullptr) make_shell(id);
    if (must_enter(children[slot.next])) {
      stack_.push_back(children[slot.next]);
      return true;
    }
  }
  return false;
}

/// A container that only one node holds is often a reducer's temporary, which the constructor will
/// read. So it gets no shell unless the cycle cannot be closed in any other way.
bool Builder::wants_shell(NodeId id) const {
  const Kind kind = graph_.kind(id);
  return kind == Kind::Object || (plan_.references()[id] > 1 && can_be_shell(kind));
}

bool Builder::must_enter(NodeId child) {
  const Kind kind = graph_.kind(child);
  if (!has_children(kind) || stages_[child] == Stage::Done) return false;
  if (stages_[child] == Stage::Waiting) {
    stages_[child] = Stage::Open;
    ++slots_[child].uses;  // Its own, until it is finished.
    return true;
  }
  find_cycles_once();
  if (slots_[child].object != nullptr) return false;

  // It is open and cannot be referred to yet. Going round again may now get through to its end.
  if (++reentries_ > plan_.limits().max_depth) {
    throw_over_limit("the model's cycles are too tangled", "max_depth", plan_.limits().max_depth);
  }
  const auto [last, first_time] = last_reentry_.try_emplace(child, steps_);
  const bool stuck = !first_time && std::exchange(last->second, steps_) == steps_;
  if (!stuck || !can_be_shell(kind) || slots_[child].next < prerequisites(graph_, child).size())
    return true;
  make_shell(child);
  return false;
}

void Builder::make_shell(NodeId id) {
  const Kind kind = graph_.kind(id);
  nb::object shell = kind == Kind::Object        ? create_object(id)
                     : kind == Kind::ObjectArray ? make_object_array(id)
                     : kind == Kind::List        ? own(PyList_New(0))
                     : kind == Kind::Set         ? own(PySet_New(nullptr))
                                                 : own(PyDict_New());
  slots_[id].object = shell.release().ptr();
  ++steps_;
}

void Builder::finish(NodeId id) {
  Slot& slot = slots_[id];
  const nb::handle shell = slot.object;
  const Kind kind = graph_.kind(id);
  if (!shell.is_valid()) {
    slot.object = make_whole(id).release().ptr();
  } else if (kind == Kind::Object) {
    fill_object(id, shell);
  } else if (kind == Kind::ObjectArray) {
    fill_object_array(id, shell);
  } else if (kind == Kind::List) {
    checked(PyList_SetSlice(shell.ptr(), 0, 0, make_sequence(graph_.children(id), true).ptr()));
  } else if (kind != Kind::Code) {
    make_hashed(id, nb::borrow(shell));
  }
  stages_[id] = Stage::Done;
  ++steps_;
  if (--slot.uses == 0) Py_CLEAR(slot.object);
  if (!cycle_of_.empty() && cycle_of_[id] != 0 && --cycles_[cycle_of_[id]].unfinished == 0) {
    settle(cycles_[cycle_of_[id]]);
  }
}

nb::object Builder::make_whole(NodeId id) {
  switch (graph_.kind(id)) {
    case Kind::List:
    case Kind::Tuple:
      return make_sequence(graph_.children(id), graph_.kind(id) == Kind::List);
    case Kind::DType:
      return make_dtype(id);
    case Kind::Scalar:
      return make_scalar(id);
    case Kind::Array:
      return make_array(id);
    case Kind::ObjectArray: {
      nb::object array = make_object_array(id);
      fill_object_array(id, array);
      return array;
    }
    default:
      return make_hashed(id, {});
  }
}

nb::object Builder::make_leaf(NodeId id) {
  const Kind kind = graph_.kind(id);
  if (kind == Kind::Int) return own(PyLong_FromLongLong(graph_.integer(id)));
  if (kind == Kind::Float) return own(PyFloat_FromDouble(graph_.real(id)));
  if (!has_text(kind)) return nb::borrow(id == kNone ? Py_None : id == kTrue ? Py_True : Py_False);
  const std::string_view text = graph_.text(id);
  if (kind == Kind::Str) return to_str(text);
  if (kind == Kind::Bytes) return own(PyBytes_FromStringAndSize(text.data(), std::ssize(text)));
  if (kind == Kind::ByteArray)
    return own(PyByteArray_FromStringAndSize(text.data(), std::ssize(text)));
  return own(_PyLong_FromByteArray(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                                   1, 1));
}

nb::object Builder::make_sequence(std::span<const NodeId> items, bool list) {
  nb::object sequence = own(list ? PyList_New(std::ssize(items)) : PyTuple_New(std::ssize(items)));
  PyObject** out = PySequence_Fast_ITEMS(sequence.ptr());
  for (const NodeId item : items) *out++ = take(item).release().ptr();
  return sequence;
}

/// The object for one reference to a node. The builder lets go of it with the last reference, so
/// that what was only an argument is freed at once.
nb::object Builder::take(NodeId id) {
  Slot& slot = slots_[id];
  if (slot.object == nullptr) {
    if (slot.uses <= 1) return make_leaf(id);
    slot.object = make_leaf(id).release().ptr();
  }
  nb::object object =
      --slot.uses == 0 ? nb::steal(std::exchange(slot.object, nullptr)) : nb::borrow(slot.object);
  if (graph_.kind(id) == Kind::Array && plan_.references()[id] > 1 && plan_.is_unshared(id)) {
    return own(PyArray_NewCopy(as_array(object), NPY_KEEPORDER));
  }
  return object;
}

void Builder::raise_at(NodeId id, const nb::python_error& error) const {
  const std::string where =
      fmt::format("cannot load {} ({})", Paths(graph_).to(id), describe(graph_, id));
  const nb::object base = hooks_.attr("Error");
  if (error.matches(base)) {
    // An adapter has given the reason and the advice.
    error.value().attr("args") =
        nb::make_tuple(to_str(where + ": " + from_str(nb::str(error.value()))));
    PyErr_SetObject(error.type().ptr(), error.value().ptr());
    nb::raise_python_error();
  }
  const std::string why = describe_exception(error.value());
  if (graph_.kind(id) >= Kind::Object || graph_.kind(id) == Kind::DType) {
    raise_error(
        "IncompatibleError",
        fmt::format("{}: rebuilding it raised {}. Its class may have changed since the model "
                    "was saved; load it with the versions that firkin.inspect shows.",
                    where, why),
        error.value());
  }
  raise_error("CorruptFileError",
              fmt::format("{}: its contents do not fit it ({}). If they are of your own classes, "
                          "those may have changed; if not, get a fresh copy of the file.",
                          where, why),
              error.value());
}

}  // namespace firkin
