#include "firkin/predictor.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "modules.h"
#include "numpy_api.h"
#include "predictor_rows.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;

template <class T, class From>
nb::object array_of(const std::vector<From>& values, int type, std::vector<npy_intp> shape) {
  nb::object made = own(PyArray_SimpleNew(int(shape.size()), shape.data(), type));
  std::ranges::transform(values, static_cast<T*>(PyArray_DATA(as_array(made))),
                         [](From it) { return static_cast<T>(it); });
  return made;
}

nb::object typed(const Table& table, const std::vector<npy_intp>& shape) {
  const auto is_whole = [](double it) {
    return it >= -0x1p63 && it < 0x1p63 && it == std::trunc(it);
  };
  if (table.type == NumberType::Float32) return array_of<float>(table.values, NPY_FLOAT, shape);
  if (table.type > NumberType::Float32 || !std::ranges::all_of(table.values, is_whole))
    return array_of<double>(table.values, NPY_DOUBLE, shape);
  return table.type == NumberType::Bool ? array_of<bool>(table.values, NPY_BOOL, shape)
                                        : array_of<std::int64_t>(table.values, NPY_INT64, shape);
}

nb::object objects(const Table& table, std::vector<npy_intp> shape) {
  nb::object made = own(PyArray_SimpleNew(int(shape.size()), shape.data(), NPY_OBJECT));
  auto* next = static_cast<PyObject**>(PyArray_DATA(as_array(made)));
  for (const Cell& cell : table.cells) {
    nb::object item = cell.has_text()                 ? to_str(cell.text)
                      : cell.kind == Cell::Kind::None ? nb::object(nb::none())
                                                      : nb::float_(cell.number);
    Py_XSETREF(*next, item.release().ptr());
    ++next;
  }
  return made;
}

/// An array, which for labels holds their positions; or the parts of a CSR matrix.
nb::object to_python(const Table& table, bool has_labels) {
  std::vector<npy_intp> shape{npy_intp(table.rows), npy_intp(table.columns)};
  if (table.form == Table::Form::Sparse) {
    return nb::make_tuple(
        nb::make_tuple(
            typed(table, {std::ssize(table.values)}),
            array_of<std::int32_t>(table.indices, NPY_INT32, {std::ssize(table.indices)}),
            array_of<std::int64_t>(table.starts, NPY_INT64, {std::ssize(table.starts)})),
        nb::make_tuple(table.rows, table.columns));
  }
  if (table.flat && table.columns == 1) shape.pop_back();
  if (has_labels) return array_of<npy_intp>(table.positions, NPY_INTP, shape);
  return table.form == Table::Form::Cells ? objects(table, shape) : typed(table, shape);
}

nb::object to_python(const Label& label) {
  switch (label.kind) {
    case Label::Kind::Bool:
      return nb::bool_(label.integer != 0);
    case Label::Kind::Integer:
      return nb::int_(label.integer);
    case Label::Kind::Real:
      return nb::float_(label.number);
    case Label::Kind::Text:
      return to_str(label.text);
    case Label::Kind::Bytes:
      return nb::bytes(label.text.data(), label.text.size());
    default:
      return nb::none();
  }
}

std::vector<std::string> from_strs(nb::handle texts) {
  std::vector<std::string> all;
  for (const nb::handle text : texts) all.push_back(from_str(text));
  return all;
}

nb::object run(const Predictor& predictor, int which, unsigned threads, nb::handle data,
               nb::handle names, nb::handle types) {
  const auto method = static_cast<Method>(which);
  PythonRows given(data, !types.is_none());
  if (!names.is_none()) given.rows.names = from_strs(names);
  if (!types.is_none() && nb::len(types) != 0)
    given.rows.types = nb::cast<std::vector<NumberType>>(types);
  Execution execution = given.rows.count > 1 ? interruptible() : Execution();
  execution.threads = threads;
  const Table made = without_gil([&] { return predictor.run(method, given.rows, execution); });
  return to_python(made, method == Method::Predict && !predictor.classes().empty());
}

}  // namespace

void bind_predictor(nb::module_& module) {
  nb::enum_<NumberType>(module, "NumberType")
      .value("BOOL", NumberType::Bool)
      .value("SMALL_INTEGER", NumberType::SmallInteger)
      .value("INTEGER", NumberType::Integer)
      .value("FLOAT32", NumberType::Float32)
      .value("FLOAT64", NumberType::Float64);
  nb::class_<Predictor>(module, "Predictor")
      .def_static("open",
                  [](const File& file, std::string only, bool verify) {
                    require_numpy();
                    return without_gil([&] { return Predictor(file, {std::move(only), verify}); });
                  })
      .def("has",
           [](const Predictor& self, int method) { return self.has(static_cast<Method>(method)); })
      .def("run", run, "method"_a, "threads"_a, "data"_a, "names"_a = nb::none(),
           "types"_a = nb::none())
      .def("match",
           [](const Predictor& self, nb::handle names) { return self.match(from_strs(names)); })
      .def_prop_ro("features", &Predictor::features)
      .def_prop_ro("takes_documents", &Predictor::takes_documents)
      .def_prop_ro("feature_names",
                   [](const Predictor& self) {
                     nb::list names;
                     for (const std::string& name : self.feature_names())
                       names.append(to_str(name));
                     return names;
                   })
      .def_prop_ro("classes", [](const Predictor& self) {
        nb::list outputs;
        for (const Labels& classes : self.classes()) {
          nb::list labels;
          for (const Label& label : classes) labels.append(to_python(label));
          outputs.append(labels);
        }
        return outputs;
      });
}

}  // namespace firkin
