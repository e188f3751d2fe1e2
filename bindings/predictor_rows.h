#pragma once
#include "firkin/table.h"
#include "python.h"

namespace firkin {

/// Rows that borrow from Python, and keep alive what they borrow.
class PythonRows {
 public:
  /// `data` is a matrix of numbers; or a tuple of a CSR matrix's starts, indices, values and width;
  /// or a list of columns, each an array or a tuple of codes and categories.
  PythonRows(nb::handle data, bool is_frame);
  PythonRows(const PythonRows&) = delete;
  PythonRows& operator=(const PythonRows&) = delete;

  Rows rows;

 private:
  template <class T>
  std::span<const T> elements(nb::handle array, int type, int dimensions);
  void read_matrix(nb::handle array);
  void read_sparse(const nb::tuple& parts);
  void read_columns(const nb::list& columns);
  std::vector<Cell> cells_of(nb::handle array);
  Cell cell_of(nb::handle value, std::size_t row);

  std::vector<nb::object> kept_;
  std::vector<Cell> cells_;
  std::vector<double> numbers_;
};

}  // namespace firkin
