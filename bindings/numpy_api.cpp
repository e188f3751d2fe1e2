#define FIRKIN_DEFINES_NUMPY_API
#include "numpy_api.h"

namespace firkin {

void require_numpy() { checked(PyArray_ImportNumPyAPI()); }

bool numpy_is_in_use() {
  if (PyArray_API != nullptr) return true;
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  if (module == nullptr || module == Py_None) return false;
  require_numpy();
  return true;
}

}  // namespace firkin
