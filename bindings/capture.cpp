#include "capture.h"

#include <fmt/core.h>

#include <cmath>

#include "graph/byte_io.h"
#include "graph/set_order.h"
#include "graph/text.h"
#include "graph/well_formed.h"
#include "numpy_api.h"

namespace firkin {

std::string subject_of(nb::handle object) {
  const nb::handle type = PyType_Check(object.ptr()) ? object : object.type();
  const nb::str module(nb::getattr(type, "__module__", nb::str("builtins")));
  const std::string name = from_str(type.attr("__qualname__"));
  return printable(from_str(module) == "builtins" ? name : from_str(module) + "." + name);
}

Capture::Capture(nb::handle root, nb::handle saving)
    : saving_(nb::borrow(saving)), intercepts_(nb::cast<bool>(saving.attr("intercepts"))) {
  graph_.set_root(add(root.ptr()));
  describe_found();
  prune();
  if (!failures_.empty()) return;

  share_object_views();
  attach_buffers(graph_, arrays_);
  sort_sets(graph_, sets_);
  if (!dtypes_.empty()) packages_.insert("numpy");
  try {
    check_well_formed(graph_);
  } catch (const CorruptFileError& error) {
    const std::string_view why = error.what();
    throw UnsavableError(fmt::format(
        "cannot save the model, as the file could not be read back ({}). Simplify that part.",
        why.substr(0, why.find(". "))));
  }
}

std::unordered_map<NodeId, nb::handle> Capture::objects() const {
  std::unordered_map<NodeId, nb::handle> objects;
  for (const Found& found : found_) objects.emplace(found.id, found.object);
  return objects;
}

void Capture::describe_found() {
  for (; described_ < found_.size(); ++described_) {
    // Describing an object finds more, which moves the vector.
    const nb::handle object = found_[described_].object;
    const NodeId id = found_[described_].id;
    freshness_ = found_[described_].freshness;
    remember_everything_ = false;
    if (intercepts_ && intercept(object, id)) continue;
    if (!describe_container(object.ptr(), id)) describe_other(object, id);
  }
}

/// Lets the caller take over an object of any type: to leave it out, or to stand a name in for it.
bool Capture::intercept(nb::handle object, NodeId id) {
  remember_all();
  remember_everything_ = true;
  const auto [known, added] = interceptors_.try_emplace(object.type().ptr());
  if (added) {
    kept_.push_back(nb::borrow(object.type()));
    known->second = saving_.attr("interceptor_for")(object.type());
  }
  const nb::object verdict = known->second.is_none() ? nb::none() : known->second(object);
  if (verdict.is_none()) return false;
  if (verdict.type().is(name_type_)) {
    describe_global(verdict, id);
  } else {
    graph_.define(id, Kind::Tuple, 0);
    unwanted_.push_back(id);
  }
  return true;
}

NodeId Capture::add(PyObject* object) {
  const PyTypeObject* type = Py_TYPE(object);
  if (type == &PyUnicode_Type) return add_str(object);
  if (type == &PyLong_Type) return add_int(object);
  if (type == &PyFloat_Type) return add_float(object);
  if (object == Py_None) return kNone;
  if (type == &PyBool_Type) return object == Py_True ? kTrue : kFalse;
  if (type == &PyBytes_Type) {
    const std::string_view bytes = bytes_of(object);
    return bytes.size() < Graph::kLongText ? add_short_text(Kind::Bytes, bytes)
                                           : add_long_text(Kind::Bytes, object, bytes);
  }
  if (type == &PyByteArray_Type) {
    // Copied, because another thread could resize it while the file is written.
    return remember(object, [&] {
      const auto size = static_cast<std::size_t>(PyByteArray_GET_SIZE(object));
      return graph_.add_text(Kind::ByteArray, {PyByteArray_AS_STRING(object), size});
    });
  }
  return add_later(object);
}

NodeId Capture::add_int(PyObject* object) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return graph_.add_int(value);
  const std::size_t size = static_cast<std::size_t>(_PyLong_NumBits(object)) / 8 + 1;
  std::string bytes(size, '\0');
  auto* number = reinterpret_cast<PyLongObject*>(object);
  auto* out = reinterpret_cast<unsigned char*>(bytes.data());
#if PY_VERSION_HEX >= 0x030d0000
  checked(_PyLong_AsByteArray(number, out, size, 1, 1, 1));
#else
  checked(_PyLong_AsByteArray(number, out, size, 1, 1));
#endif
  return graph_.add_text(Kind::BigInt, bytes);
}

NodeId Capture::add_float(PyObject* object) {
  const double value = PyFloat_AS_DOUBLE(object);
  if (!std::isnan(value)) return graph_.add_float(value);
  // NaN equals nothing, so a dict or list finds one only by its identity, which must be kept.
  return remember(object, [&] {
    for (const char* name : {"numpy", "math"}) {
      PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
      if (module != nullptr && PyModule_Check(module) &&
          PyDict_GetItemString(PyModule_GetDict(module), "nan") == object) {
        packages_.insert(name);
        return graph_.add_node(Kind::Global,
                               {add_short_text(Kind::Str, name), add_short_text(Kind::Str, "nan")});
      }
    }
    return graph_.add_float(value);
  });
}

NodeId Capture::add_str(PyObject* object) {
  if (PyUnicode_IS_COMPACT_ASCII(object)) {
    const std::string_view text(static_cast<const char*>(PyUnicode_DATA(object)),
                                static_cast<std::size_t>(PyUnicode_GET_LENGTH(object)));
    return text.size() < Graph::kLongText ? add_short_text(Kind::Str, text)
                                          : add_long_text(Kind::Str, object, text);
  }
  if (const auto known = memo_.find(object); known != memo_.end()) return known->second;
  const std::string text = from_str(object);
  if (text.size() < Graph::kLongText) return add_short_text(Kind::Str, text);
  return remember(object, [&] { return graph_.add_text(Kind::Str, text); });
}

/// Equal strings become one node. Going by identity would make the file depend on what Python
/// happened to intern.
NodeId Capture::add_short_text(Kind kind, std::string_view text) {
  return texts_.find_or_add(
      std::hash<std::string_view>()(text),
      [&](NodeId id) { return graph_.kind(id) == kind && graph_.text(id) == text; },
      [&] { return graph_.add_text(kind, text); });
}

NodeId Capture::add_long_text(Kind kind, PyObject* owner, std::string_view text) {
  return remember(owner, [&] {
    auto* start = reinterpret_cast<std::byte*>(const_cast<char*>(text.data()));
    return graph_.add_buffer(kind, Buffer::over({{start, text.size()}, nullptr}));
  });
}

/// An object with one reference cannot be met again until other code has run, so most of a large
/// model of plain containers never enters the memo.
NodeId Capture::add_later(PyObject* object) {
  const bool alone = Py_REFCNT(object) == 1;
  const bool in_memo = !alone || remember_everything_;
  if (in_memo) {
    const auto [known, added] = memo_.try_emplace(object, static_cast<NodeId>(graph_.size()));
    if (!added) return known->second;
  }
  const NodeId id = graph_.add_placeholder();
  found_.push_back({nb::borrow(object), id, alone ? freshness_ : std::uint16_t{0}, in_memo});
  return id;
}

template <class Make>
NodeId Capture::remember(PyObject* object, Make make) {
  if (const auto known = memo_.find(object); known != memo_.end()) return known->second;
  kept_.push_back(nb::borrow(object));
  return memo_[object] = make();
}

void Capture::remember_all() {
  for (; remembered_ < found_.size(); ++remembered_) {
    const Found& found = found_[remembered_];
    if (!found.in_memo) memo_.emplace(found.object.ptr(), found.id);
  }
}

/// No Python code runs in here, so no other thread can change the container part of the way.
bool Capture::describe_container(PyObject* object, NodeId id) {
  const PyTypeObject* type = Py_TYPE(object);
  if (type == &PyList_Type || type == &PyTuple_Type) {
    describe_sequence(object, id, type == &PyList_Type ? Kind::List : Kind::Tuple);
  } else if (type == &PyDict_Type) {
    describe_dict(object, id, Kind::Dict);
  } else if (type == &PySet_Type || type == &PyFrozenSet_Type) {
    remember_all();
    describe_sequence(own(PySequence_List(object)).ptr(), id,
                      type == &PySet_Type ? Kind::Set : Kind::FrozenSet);
    sets_.push_back(id);
  } else {
    return false;
  }
  return true;
}

void Capture::describe_sequence(PyObject* sequence, NodeId id, Kind kind) {
  const auto size = static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence));
  PyObject** items = PySequence_Fast_ITEMS(sequence);
  graph_.define(id, kind, size);
  for (std::size_t i = 0; i < size; ++i) graph_.set_child(id, i, add(items[i]));
}

void Capture::describe_dict(PyObject* dict, NodeId id, Kind kind) {
  graph_.define(id, kind, 2 * static_cast<std::size_t>(PyDict_GET_SIZE(dict)));
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  std::size_t index = 0;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value) != 0;) {
    graph_.set_child(id, index++, add(key));
    graph_.set_child(id, index++, add(value));
  }
}

void Capture::describe_other(nb::handle object, NodeId id) {
  attempt(object, id, [&] {
    if (!(numpy_is_in_use() && describe_numpy(object, id))) describe_object(object, id);
  });
}

/// A failure is noted and the walk goes on, so that one error can list them all.
void Capture::attempt(nb::handle object, NodeId id, const std::function<void()>& describe) {
  remember_all();
  remember_everything_ = true;
  try {
    return describe();
  } catch (const UnsavableError& error) {
    failures_.push_back({id, subject_of(object), error.what(), nb::none()});
  } catch (const nb::python_error& error) {
    if (!is_ordinary(error)) throw;
    const bool explained = error.matches(hooks_.attr("UnsavableError"));
    failures_.push_back({id, subject_of(object),
                         explained ? printable(from_str(nb::str(error.value())), 500)
                                   : describe_exception(error.value()),
                         explained ? nb::none() : nb::borrow(error.value())});
  }
  graph_.define(id, Kind::Tuple, 0);
}

}  // namespace firkin
