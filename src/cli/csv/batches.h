#pragma once
#include <set>

#include "cli/csv/layout.h"
#include "cli/csv/numbers.h"

namespace firkin::csv {

/// A file's rows of data, some thousands at a time. Borrows all that it is given.
class Batches {
 public:
  Batches(TextStream& stream, const Layout& layout, const Model& model, char decimal);

  /// Replaces the batch. False at the end. Throws Error for a row that is malformed.
  bool next();
  const Rows& rows() const { return rows_; }
  const Record& record(std::size_t row) const { return records_[row]; }
  /// The model's complaint about this batch, with its place in the file.
  Error located(const InputError& error) const;

  /// Rows with nothing but delimiters, which may have been meant as missing values.
  std::uint64_t empty_rows() const { return empty_rows_; }

 private:
  bool is_data(const Record& record);
  void refuse_a_total(const Record& last) const;
  std::optional<std::string_view> category_in(std::string_view field);
  Cell cell_of(std::string_view field);

  RecordReader reader_;
  const Layout& layout_;
  const Model& model_;
  NumberReader numbers_;
  std::vector<Record> records_;
  Record last_;
  std::vector<Cell> cells_;
  /// Categories that the file spelled in another Unicode form.
  std::set<std::string> respelled_;
  Rows rows_;
  std::uint64_t empty_rows_ = 0;
  /// Blank rows at the end of a file shift no result, so they count only once data follows.
  std::uint64_t trailing_empty_rows_ = 0;
};

}  // namespace firkin::csv
