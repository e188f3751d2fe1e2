#pragma once
#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace firkin {

namespace nb = nanobind;

/// Owns the new reference that a C API call returned, or throws its error.
inline nb::object own(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

/// Throws the error of a C API call that returned a negative status.
inline int checked(int status) {
  if (status < 0) nb::raise_python_error();
  return status;
}

[[noreturn]] inline void raise_type_error(const char* message) {
  PyErr_SetString(PyExc_TypeError, message);
  nb::raise_python_error();
}

inline nb::object to_str(std::string_view text) {
  return own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogatepass"));
}

inline std::string_view bytes_of(nb::handle bytes) {
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

inline std::string from_str(nb::handle text) {
  return std::string(
      bytes_of(own(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"))));
}

template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

/// "ValueError: its message", made printable.
std::string describe_exception(nb::handle exception);

/// Whether an error is a fault of the object at hand, and not an interrupt or a lack of memory.
bool is_ordinary(const nb::python_error& error);

/// Raises the class of this name from firkin's errors, with `cause` as its `__cause__`.
[[noreturn]] void raise_error(const char* name, const std::string& message, nb::handle cause);

/// Makes firkin's C++ exceptions arrive in Python as the errors of the same names.
void register_errors();

}  // namespace firkin
