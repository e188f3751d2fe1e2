#include "predictor_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "firkin/predictor.h"
#include "numpy_api.h"

namespace firkin {
namespace {

NumberType type_of(nb::handle array) {
  const int type = PyArray_TYPE(as_array(array));
  if (type == NPY_BOOL) return NumberType::Bool;
  if (PyTypeNum_ISINTEGER(type))
    return PyArray_ITEMSIZE(as_array(array)) <= 2 ? NumberType::SmallInteger : NumberType::Integer;
  return type == NPY_FLOAT ? NumberType::Float32 : NumberType::Float64;
}

nb::handle checked_array(nb::handle given) {
  if (!PyArray_Check(given.ptr())) raise_type_error("rows must be made of arrays");
  return given;
}

/// numpy reads "1.5" as a number where it needs one.
Cell text_cell(std::string_view text) {
  Cell cell(text);
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.end() || !std::isfinite(number)) return cell;
  cell.kind = Cell::Kind::Either;
  cell.number = number;
  return cell;
}

}  // namespace

PythonRows::PythonRows(nb::handle data, bool is_frame) {
  rows.is_frame = is_frame;
  if (nb::isinstance<nb::tuple>(data)) {
    read_sparse(nb::borrow<nb::tuple>(data));
  } else if (nb::isinstance<nb::list>(data)) {
    read_columns(nb::borrow<nb::list>(data));
  } else {
    read_matrix(checked_array(data));
  }
}

template <class T>
std::span<const T> PythonRows::elements(nb::handle array, int type, int dimensions) {
  PyArrayObject* plain = as_array(kept_.emplace_back(own(PyArray_FROMANY(
      array.ptr(), type, dimensions, dimensions, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST))));
  return {static_cast<const T*>(PyArray_DATA(plain)),
          static_cast<std::size_t>(PyArray_SIZE(plain))};
}

void PythonRows::read_matrix(nb::handle array) {
  const NumberType type = type_of(array);
  if (type == NumberType::Float32) {
    rows.data = elements<float>(array, NPY_FLOAT, 2);
  } else {
    rows.data = elements<double>(array, NPY_DOUBLE, 2);
  }
  rows.count = PyArray_DIM(as_array(array), 0);
  rows.columns = PyArray_DIM(as_array(array), 1);
  if (type < NumberType::Float32) rows.types = {type};
}

void PythonRows::read_sparse(const nb::tuple& parts) {
  // The indices are copied, since another thread could change them once they have been checked.
  const auto copied = [](nb::handle array) {
    return own(PyArray_NewCopy(as_array(checked_array(array)), NPY_CORDER));
  };
  const Rows::Sparse sparse{elements<std::int64_t>(copied(parts[0]), NPY_INT64, 1),
                            elements<std::int32_t>(parts[1], NPY_INT32, 1),
                            elements<double>(parts[2], NPY_DOUBLE, 1)};
  rows.data = sparse;
  rows.count = sparse.starts.size() - 1;
  rows.columns = nb::cast<std::size_t>(parts[3]);
  rows.types = {type_of(checked_array(parts[2]))};
}

void PythonRows::read_columns(const nb::list& columns) {
  rows.columns = columns.size();
  for (std::size_t column = 0; column < rows.columns; ++column) {
    const nb::object given = columns[column];
    const bool is_coded = nb::isinstance<nb::tuple>(given);
    std::vector<Cell> cells = cells_of(is_coded ? given[0] : given);
    const std::vector<Cell> categories = is_coded ? cells_of(given[1]) : std::vector<Cell>();
    rows.types.push_back(is_coded ? NumberType::Category : type_of(given));
    if (column == 0) {
      rows.count = cells.size();
      cells_.resize(rows.count * rows.columns);
    }
    if (cells.size() != rows.count) throw InputError("the columns differ in length.");
    for (std::size_t row = 0; row < rows.count; ++row) {
      Cell& cell = cells_[row * rows.columns + column];
      const double code = cells[row].number;
      if (!is_coded) {
        cell = cells[row];
      } else if (code >= 0 && code < double(categories.size())) {
        cell = categories[std::size_t(code)];
        cell.code = std::int32_t(code);
      }
    }
  }
  if (!rows.is_frame) rows.types.clear();
  rows.data = std::span<const Cell>(cells_);
  if (std::ranges::any_of(
          cells_, [](const Cell& it) { return it.kind != Cell::Kind::Number || it.code >= 0; }))
    return;
  numbers_.reserve(cells_.size());
  for (const Cell& cell : std::exchange(cells_, {})) numbers_.push_back(cell.number);
  rows.data = std::span<const double>(numbers_);
}

std::vector<Cell> PythonRows::cells_of(nb::handle array) {
  const int type = PyArray_TYPE(as_array(checked_array(array)));
  if (PyTypeNum_ISNUMBER(type) && !PyTypeNum_ISCOMPLEX(type)) {
    const auto numbers = elements<double>(array, NPY_DOUBLE, 1);
    return {numbers.begin(), numbers.end()};
  }
  if (PyTypeNum_ISDATETIME(type))
    throw InputError("a column holds times, and the model takes numbers or text.");
  // A private copy holds its items while the GIL is released.
  const nb::object objects =
      own(PyArray_FROMANY(array.ptr(), NPY_OBJECT, 1, 1, NPY_ARRAY_ENSURECOPY | NPY_ARRAY_CARRAY));
  std::vector<Cell> cells;
  for (PyObject* each : elements<PyObject*>(objects, NPY_OBJECT, 1))
    cells.push_back(cell_of(each != nullptr ? each : Py_None, cells.size()));
  return cells;
}

Cell PythonRows::cell_of(nb::handle value, std::size_t row) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyBytes_Check(value.ptr())) return bytes_of(value);
  if (PyUnicode_Check(value.ptr())) {
    Py_ssize_t size = 0;
    if (const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size))
      return text_cell({text, std::size_t(size)});
    PyErr_Clear();
    return bytes_of(
        kept_.emplace_back(own(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogatepass"))));
  }
  Cell cell;
  if (value.is_none()) cell.kind = Cell::Kind::None;
  if (value.is_none() || std::string_view(Py_TYPE(value.ptr())->tp_name).ends_with("NAType"))
    return cell;
  if (!PyArray_IsScalar(value.ptr(), ComplexFloating)) {
    cell.number = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return cell;
    PyErr_Clear();
  }
  const std::string why = fmt::format("it holds a {}, which is neither a number nor text",
                                      Py_TYPE(value.ptr())->tp_name);
  throw InputError(fmt::format("row {}: {}.", row, why), row, std::nullopt, why);
}

}  // namespace firkin
