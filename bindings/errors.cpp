#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "firkin/predictor.h"
#include "firkin/store.h"
#include "graph/text.h"
#include "python.h"
#include "system/sandbox.h"

namespace firkin {
namespace {

nb::object error_class(const char* name) {
  return nb::module_::import_("firkin._errors").attr(name);
}

void set_error(const nb::object& error) { PyErr_SetObject(error.type().ptr(), error.ptr()); }

void set_error(const char* name, const char* message) {
  set_error(error_class(name)(to_str(message)));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UntrustedError& error) {
    set_error(error_class("UntrustedError")(to_str(error.what()), error.needs()));
  } catch (const UnsavableError& error) {
    set_error("UnsavableError", error.what());
  } catch (const CorruptFileError& error) {
    set_error("CorruptFileError", error.what());
  } catch (const LimitError& error) {
    set_error("LimitError", error.what());
  } catch (const InputError& error) {
    set_error(error_class("InputError")(to_str(error.what()), error.row));
  } catch (const PredictionMismatchError& error) {
    set_error("PredictionMismatchError", error.what());
  } catch (const UnsupportedError& error) {
    set_error("UnsupportedError", error.what());
  } catch (const IncompatibleError& error) {
    set_error("IncompatibleError", error.what());
  } catch (const NotFoundError& error) {
    set_error("NotFoundError", error.what());
  } catch (const SandboxError& error) {
    set_error("SandboxError", error.what());
  } catch (const Error& error) {
    set_error("Error", error.what());
  } catch (const IoError& error) {
    const nb::object path = own(PyUnicode_DecodeFSDefault(error.path().c_str()));
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path.ptr());
  }
}

}  // namespace

std::string describe_exception(nb::handle exception) {
  std::string name = from_str(exception.type().attr("__name__"));
  PyObject* message = PyObject_Str(exception.ptr());
  if (message == nullptr) {
    PyErr_Clear();
    return name;
  }
  return name + ": " + printable(from_str(nb::steal(message)), 500);
}

bool is_ordinary(const nb::python_error& error) {
  return error.matches(PyExc_Exception) && !error.matches(PyExc_MemoryError) &&
         !error.matches(PyExc_Warning);
}

void raise_error(const char* name, const std::string& message, nb::handle cause) {
  const nb::object error = error_class(name)(to_str(message));
  if (cause.is_valid()) error.attr("__cause__") = cause;
  set_error(error);
  nb::raise_python_error();
}

void register_errors() { nb::register_exception_translator(translate); }

}  // namespace firkin
