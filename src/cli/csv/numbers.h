#pragma once
#include <optional>
#include <string>

namespace firkin::csv {

/// What a trimmed field would be as a number.
struct Spelling {
  double value;
  /// The decimal mark that it proves the file to have, or else 0.
  char mark = 0;
  /// For a field such as 1,234: its mark, and its value if that only groups the digits.
  char doubtful_mark = 0;
  double if_grouped = 0;
};

std::optional<Spelling> spelled_number(std::string_view text);
bool spells_missing(std::string_view text);

/// Reads the numbers of one file, whose decimal mark may not be known yet.
class NumberReader {
 public:
  /// `given` is the mark that the user named, or 0.
  NumberReader(char given, char delimiter)
      : mark_(given), is_given_(given != 0), delimiter_(delimiter) {}

  /// Takes a field from the start of the file as evidence, before any is read.
  void study(std::string_view text);
  /// Nothing for text, and for a number that could be either of two.
  std::optional<double> read(std::string_view text);
  /// Why `read` gave nothing for what looks like a number. Else empty.
  std::string doubt_about(std::string_view text) const;

 private:
  char mark_;
  bool is_given_;
  bool is_mixed_ = false;
  char delimiter_;
};

}  // namespace firkin::csv
