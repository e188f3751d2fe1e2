#include "models/sparse.h"

#include <algorithm>

namespace firkin {
namespace {

/// scipy computes buffer sizes in the indices' own type, where a narrow or unsigned one would wrap.
Integers index_array(const Value& array) {
  Integers indices(array);
  if (indices.dtype().letter() != 'i' || indices.dtype().item_size() < 4) {
    array.unexpected("an array of int32 or int64");
  }
  array.shape(1);
  return indices;
}

bool has_duplicates(auto& values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) != values.end();
}

void check_index(const Value& index, std::int64_t extent) {
  if (index.integer() < 0 || index.integer() >= extent) {
    invalid("{} holds the index {}, outside an axis of {}", index.name(), index.integer(), extent);
  }
}

}  // namespace

std::vector<std::int64_t> sparse_shape(const Value& matrix) {
  std::vector<std::int64_t> shape;
  for (const Value& extent : matrix["_shape"].items()) {
    if (extent.kind() != Kind::Int) extent.unexpected("a Python integer");
    if (extent.integer() < 0) invalid("it has an axis of {}", extent.integer());
    shape.push_back(extent.integer());
  }
  const std::string_view type = matrix.class_name();
  // scikit-learn's `sparsify` makes a flat csr_matrix out of a regressor's weights.
  const bool may_be_flat = type == "csr_array" || type == "csr_matrix" || type == "dok_array";
  const bool fits = type == "coo_array" ? !shape.empty() && shape.size() <= 64
                                        : shape.size() == 2 || (may_be_flat && shape.size() == 1);
  if (!fits) unchecked("it has {} dimensions", shape.size());
  return shape;
}

CompressedMatrix::CompressedMatrix(const Value& matrix)
    : shape_(sparse_shape(matrix)),
      starts_(index_array(matrix["indptr"])),
      indices_(index_array(matrix["indices"])),
      data_(matrix["data"]) {
  measure(matrix.class_name().substr(0, 3));
  check_starts();
  check_indices();
  // Only this half of the flags is held to. A stale claim to be sorted sizes no buffer, and is what
  // scikit-learn's CountVectorizer leaves on its output.
  const auto canonical = matrix.find("_has_canonical_format");
  if (canonical && canonical->integer() != 0) check_no_duplicates();
}

void CompressedMatrix::measure(std::string_view format) {
  lines_ = shape_.size() == 1 ? 1 : shape_.front();
  line_length_ = shape_.back();
  if (format == "csc") std::swap(lines_, line_length_);
  const auto stored = data_.shape(format == "bsr" ? 3 : 1);
  if (stored[0] != indices_.size()) {
    invalid("it has {} indices for {} values", indices_.size(), stored[0]);
  }
  if (format != "bsr") return;
  if (stored[1] == 0 || stored[2] == 0 || lines_ % stored[1] != 0 ||
      line_length_ % stored[2] != 0) {
    invalid("blocks of {} by {} do not tile {} by {}", stored[1], stored[2], lines_, line_length_);
  }
  const bool narrow = std::min(starts_.dtype().item_size(), indices_.dtype().item_size()) == 4;
  if (narrow && std::max(lines_, line_length_) > INT32_MAX) {
    unchecked("its indices are too narrow for its shape");
  }
  lines_ /= stored[1];
  line_length_ /= stored[2];
}

void CompressedMatrix::check_starts() const {
  if (starts_.size() - 1 != lines_) {
    invalid("indptr has {} entries for {} rows or columns", starts_.size(), lines_);
  }
  if (starts_[0] != 0) invalid("indptr starts at {} instead of 0", starts_[0]);
  for (std::int64_t line = 0; line < lines_; ++line) {
    if (end(line) < begin(line)) {
      invalid("indptr falls from {} to {} at entry {}", begin(line), end(line), line + 1);
    }
  }
  if (starts_[lines_] > indices_.size()) {
    invalid("indptr ends at {}, past the {} stored values", starts_[lines_], indices_.size());
  }
}

void CompressedMatrix::check_indices() const {
  indices_.expect_within(0, line_length_, starts_[lines_]);
  // scipy ignores spare capacity, but other libraries' kernels may walk the whole array.
  for (std::int64_t spare = starts_[lines_]; spare < indices_.size(); ++spare) {
    if (index(spare) < 0 || index(spare) >= line_length_) {
      unchecked("its spare capacity holds the index {}; prune() removes it", index(spare));
    }
  }
}

/// Solvers size their work space by the shape once they believe that there are no duplicates.
void CompressedMatrix::check_no_duplicates() const {
  std::vector<std::int64_t> unsorted;
  for (std::int64_t line = 0; line < lines_; ++line) {
    const std::int64_t last = end(line);
    std::int64_t next = begin(line) + 1;
    while (next < last && index(next - 1) < index(next)) ++next;
    if (next >= last) continue;
    unsorted.clear();
    for (next = begin(line); next < last; ++next) unsorted.push_back(index(next));
    if (has_duplicates(unsorted)) {
      unchecked("it claims canonical format, but row or column {} repeats an index", line);
    }
  }
}

void check_coordinate_matrix(const Value& matrix) {
  const auto shape = sparse_shape(matrix);
  const auto coords = matrix.find("coords");
  // Before scipy 1.13 there were two attributes.
  const auto axes = coords ? coords->items() : std::vector{matrix["row"], matrix["col"]};
  if (axes.size() != shape.size()) {
    invalid("it has {} arrays of coordinates for {} dimensions", axes.size(), shape.size());
  }
  const auto stored = matrix["data"].shape(1);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis].expect_shape(stored);
    index_array(axes[axis]).expect_within(0, shape[axis]);
  }
}

void check_diagonal_matrix(const Value& matrix) {
  const std::int64_t longest = std::ranges::max(sparse_shape(matrix));
  const Integers offsets = index_array(matrix["offsets"]);
  const std::int64_t diagonals = matrix["data"].shape(2)[0];
  if (offsets.size() != diagonals) {
    invalid("it has {} offsets for {} diagonals", offsets.size(), diagonals);
  }
  // A diagonal may lie outside the matrix, but scipy adds its offset to the extents.
  const bool narrow = longest <= INT32_MAX || offsets.dtype().item_size() == 4;
  const std::int64_t room = (narrow ? INT32_MAX : INT64_MAX) - longest;
  std::vector<std::int64_t> seen;
  for (std::int64_t i = 0; i < diagonals; ++i) {
    if (offsets[i] > room || offsets[i] < -room) {
      unchecked("its offset {} would overflow scipy's index type", offsets[i]);
    }
    seen.push_back(offsets[i]);
  }
  if (has_duplicates(seen)) invalid("two of its diagonals have the same offset");
}

void check_list_matrix(const Value& matrix) {
  const auto shape = sparse_shape(matrix);
  matrix["rows"].expect_shape({shape[0]});
  matrix["data"].expect_shape({shape[0]});
  const auto columns = matrix["rows"].items();
  const auto values = matrix["data"].items();
  std::vector<NodeId> lists;
  for (std::size_t row = 0; row < columns.size(); ++row) {
    if (columns[row].item_count() != values[row].item_count()) {
      invalid("row {} has {} indices for {} values", row, columns[row].item_count(),
              values[row].item_count());
    }
    for (const Value& column : columns[row].items()) check_index(column, shape[1]);
    lists.insert(lists.end(), {columns[row].id(), values[row].id()});
  }
  // Setting one element would then lengthen one list of another row, but not its partner.
  if (has_duplicates(lists)) unchecked("its rows share a list");
}

void check_dictionary_matrix(const Value& matrix) {
  const auto shape = sparse_shape(matrix);
  const Value stored = matrix["_dict"];
  if (stored.kind() != Kind::Dict) stored.unexpected("a dict");
  const auto entries = stored.items();
  for (std::size_t i = 0; i < entries.size(); i += 2) {
    const Value& key = entries[i];
    const auto indices = key.kind() == Kind::Tuple ? key.items() : std::vector{key};
    if (indices.size() != shape.size()) {
      invalid("a key has {} indices for {} dimensions", indices.size(), shape.size());
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) check_index(indices[axis], shape[axis]);
  }
}

}  // namespace firkin
