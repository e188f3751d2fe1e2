#pragma once
#include "cli/csv/model.h"
#include "cli/csv/records.h"

namespace firkin::csv {

/// What the user said of the file. The rest is found out.
struct Hints {
  char delimiter = 0;
  char decimal = 0;
  std::optional<bool> header;
  /// The model's columns in its order: by name, or by position from 1, or as ranges such as 2-15.
  std::vector<std::string> columns;
};

/// Where a file's table is.
struct Layout {
  char delimiter = ',';
  /// The first line of data, or of blank lines before it.
  std::uint64_t first_line = 1;
  std::optional<Record> header;
  /// Trimmed. Empty without a header.
  std::vector<std::string> names;
  /// The fields that each row must have. Any more must be blank.
  std::size_t fields = 0;
  /// Those that the model is given.
  std::vector<std::size_t> chosen;
  /// The model's names for them, or none if they are in its order.
  std::vector<std::string> given_as;
  /// The first rows of data.
  std::vector<Record> sample;

  /// The field that a name or a position from 1 stands for. Throws Error.
  std::size_t field_for(const std::string& name) const;
  /// For a message.
  std::string place_of(std::size_t field) const;
};

/// Reads ahead in `stream`, and consumes nothing. Throws Error where it cannot be sure.
Layout find_layout(TextStream& stream, const Model& model, const Hints& hints);

}  // namespace firkin::csv
