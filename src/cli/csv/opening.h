#pragma once
#include "cli/csv/records.h"

namespace firkin::csv {

/// The first rows of a file that are not blank, as one delimiter would divide them.
struct Opening {
  Opening(std::string_view text, bool is_all, char divider);

  char delimiter;
  std::vector<Record> records;
  /// The commonest number of fields, and the share of the rows that have it and are well quoted.
  std::size_t fields = 0;
  double regularity = 0;
};

/// One for each delimiter that the file may have, the likeliest first. `width` is that of the
/// model.
std::vector<Opening> read_openings(TextStream& stream, char given, std::size_t width);

}  // namespace firkin::csv
