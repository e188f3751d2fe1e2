#pragma once
#include "firkin/io.h"
#include "firkin/table.h"

namespace firkin::csv {

/// Writes rows as CSV, or as JSON Lines. Text is never left for a spreadsheet to run.
class RowWriter {
 public:
  RowWriter(Sink& sink, const std::vector<std::string>& names, bool json);

  /// Each adds the next column's value, and the last of them ends the row.
  void add_text(std::string_view text);
  void add_number(double value, NumberType type);
  void add_label(const Label& label);

  void flush();

 private:
  void add_plain(std::string_view value);

  Sink& sink_;
  bool as_json_;
  /// What comes before each column's value.
  std::vector<std::string> leads_;
  std::size_t column_ = 0;
  std::string pending_;
};

}  // namespace firkin::csv
