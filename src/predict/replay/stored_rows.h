#pragma once
#include <deque>

#include "firkin/table.h"
#include "models/value.h"

namespace firkin::predict {

/// The cells of an array, a list or a pandas column, in C order. `texts` keeps what they borrow.
std::vector<Cell> cells_in(const Value& values, std::deque<std::string>& texts);

/// The rows of one entry of a sample. Throws UncheckedModel for a form that only Python reads.
class StoredRows {
 public:
  explicit StoredRows(const Value& entry);
  StoredRows(const StoredRows&) = delete;
  StoredRows& operator=(const StoredRows&) = delete;

  const Rows& rows() const { return rows_; }
  bool has_float32() const;

 private:
  void read_matrix(const Value& value);
  void read_frame(const Value& frame);
  void read_cells(const Value& value);
  void add_column(const Value& values);
  void join_columns(const std::vector<std::size_t>& places);

  Rows rows_;
  Table matrix_;
  std::vector<Cell> cells_;
  std::vector<std::pair<std::vector<Cell>, NumberType>> columns_;
  std::deque<std::string> texts_;
};

}  // namespace firkin::predict
