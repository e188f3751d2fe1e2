#pragma once
#include <vector>

#include "cli/csv/text_stream.h"

namespace firkin::csv {

/// Stands for a file of one column, whose lines are not divided.
inline constexpr char kNoDelimiter = '\n';

/// One row of a file, without its quotes.
class Record {
 public:
  /// Reads the row that `text` starts with, and returns its length; or 0 if there may be more to
  /// it. A space as the delimiter stands for any run of them.
  std::size_t parse(std::string_view text, bool is_all, char delimiter);

  std::size_t size() const { return ends_.size(); }
  /// Empty beyond the last.
  std::string_view operator[](std::size_t field) const {
    if (field >= size()) return "";
    const std::size_t start = field == 0 ? 0 : ends_[field - 1];
    return {text_.data() + start, ends_[field] - start};
  }
  char delimiter() const { return delimiter_; }
  std::size_t bytes() const { return text_.size() + size() * sizeof(std::size_t); }
  /// The fields up to the last that is not blank.
  std::size_t used() const;
  /// A lone "" is how a file of one column writes a missing value.
  bool is_blank() const { return used() == 0 && !(size() == 1 && has_quotes_); }
  bool operator==(const Record& other) const {
    return text_ == other.text_ && ends_ == other.ends_;
  }

  /// Where it starts, from 1.
  std::uint64_t line = 0;
  /// How many lines it takes.
  std::uint64_t lines = 0;
  /// Why its quotes are wrong, and in which field.
  const char* fault = nullptr;
  std::size_t fault_at = 0;

 private:
  /// Moves `at` past the closing quote. False if there is none.
  bool add_quoted(std::string_view text, std::size_t& at);
  void note_fault(const char* why);

  std::string text_;
  std::vector<std::size_t> ends_;
  bool has_quotes_ = false;
  char delimiter_ = 0;
};

class RecordReader {
 public:
  RecordReader(TextStream& stream, char delimiter) : stream_(stream), delimiter_(delimiter) {}
  /// False at the end.
  bool next(Record& record);

 private:
  TextStream& stream_;
  char delimiter_;
  std::uint64_t line_ = 1;
};

/// Without the spaces around it, of the kinds that spreadsheets leave.
std::string_view trimmed(std::string_view text);

}  // namespace firkin::csv
