#pragma once
#include "models/elements.h"

// scipy restores a sparse matrix without looking at it, and its kernels index without bounds. Each
// view here takes the object in its pickled form, and throws as models/invalid.h describes.

namespace firkin {

/// The extents of a sparse array or matrix in any format.
std::vector<std::int64_t> sparse_shape(const Value& matrix);

/// CSR, CSC or BSR. A line is a row, a column or a row of blocks, in that order. Within a line the
/// indices may repeat and be in any order, whatever the matrix's own flag says about sorting.
class CompressedMatrix {
 public:
  explicit CompressedMatrix(const Value& matrix);

  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::int64_t lines() const { return lines_; }
  /// The positions in `index` and `data` that belong to a line.
  std::int64_t begin(std::int64_t line) const { return starts_[line]; }
  std::int64_t end(std::int64_t line) const { return starts_[line + 1]; }
  std::int64_t index(std::int64_t position) const { return indices_[position]; }
  const Value& data() const { return data_; }

 private:
  void measure(std::string_view format);
  void check_starts() const;
  void check_indices() const;
  void check_no_duplicates() const;

  std::vector<std::int64_t> shape_;
  Integers starts_;
  Integers indices_;
  Value data_;
  std::int64_t lines_ = 0;
  std::int64_t line_length_ = 0;
};

// The formats that nothing computes with until scipy has converted them.
void check_coordinate_matrix(const Value& matrix);
void check_diagonal_matrix(const Value& matrix);
void check_list_matrix(const Value& matrix);
void check_dictionary_matrix(const Value& matrix);

}  // namespace firkin
