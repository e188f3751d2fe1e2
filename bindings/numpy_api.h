#pragma once
#include <cfloat>

#include "python.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL firkin_numpy_api
#ifndef FIRKIN_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

namespace firkin {

/// Imports numpy if need be. Call it before any of numpy's C API.
void require_numpy();

/// Like `require_numpy`, but only if the program has imported numpy. If not, it has no arrays.
bool numpy_is_in_use();

/// Tells apart the formats that share the name long double.
inline constexpr int kLongDoubleDigits = LDBL_MANT_DIG;

inline PyArrayObject* as_array(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}
inline PyArray_Descr* as_descr(nb::handle dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.ptr());
}
inline nb::handle dtype_of(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

/// Calls `visit(address)` for each element of an array, in C order.
template <class Visit>
void for_each_element(nb::handle array, Visit visit) {
  const nb::object owner = own(PyArray_IterNew(array.ptr()));
  auto* iterator = reinterpret_cast<PyArrayIterObject*>(owner.ptr());
  while (PyArray_ITER_NOTDONE(iterator)) {
    visit(iterator->dataptr);
    PyArray_ITER_NEXT(iterator);
  }
}

/// The name of the capsule at the base of an array that maps a firkin file.
inline constexpr const char* kMappingCapsule = "firkin.mapping";

}  // namespace firkin
