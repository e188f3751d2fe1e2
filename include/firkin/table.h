#pragma once
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// What a Predictor takes and gives.

namespace firkin {

/// What a column would be in numpy or pandas. A model computes in float32 where its library would.
enum class NumberType : std::uint8_t {
  Bool,
  SmallInteger,  ///< Of 8 or 16 bits.
  Integer,
  Float32,
  Float64,
  Category,  ///< A categorical column of a data frame. Its cells hold the categories themselves.
};

/// One value of a table that has text in it. It borrows the text, which is UTF-8.
struct Cell {
  enum class Kind : std::uint8_t {
    Number,  ///< NaN is a missing value.
    None,    ///< Python's None, which to an encoder is another category than NaN.
    Text,
    Either,  ///< Text that spells `number`, as in a CSV file. The model takes what it needs.
  };

  Cell() = default;
  Cell(double value) : number(value) {}
  Cell(std::string_view value) : text(value), kind(Kind::Text) {}
  Cell(const char* value) : Cell(std::string_view(value)) {}

  bool has_text() const { return kind == Kind::Text || kind == Kind::Either; }

  double number = std::numeric_limits<double>::quiet_NaN();
  /// A missing value may have its spelling here, which a vectorizer reads as a document.
  std::string_view text;
  Kind kind = Kind::Number;
  /// In a Category column, the position of the value among the frame's categories.
  std::int32_t code = -1;
};

/// Borrowed rows. Dense values lie row after row.
struct Rows {
  /// Compressed sparse rows: row `r` has the entries from `starts[r]` up to `starts[r + 1]`.
  struct Sparse {
    std::span<const std::int64_t> starts;
    std::span<const std::int32_t> indices;
    std::span<const double> values;
  };

  std::variant<std::span<const double>, std::span<const float>, std::span<const Cell>, Sparse> data;
  std::size_t count = 0;
  std::size_t columns = 0;
  /// If both the rows and the model name their columns, they are matched by name. Others are then
  /// ignored, and those that the model drops may be absent.
  std::vector<std::string> names = {};
  /// One for each column of a data frame, or one for all. Empty for the type of `data` itself.
  std::vector<NumberType> types = {};
  /// Whether a booster's categorical columns hold categories, and not their codes. Cells always do.
  bool is_frame = false;
};

/// Rows that own their numbers. Text is borrowed from the input or from the Predictor.
struct Table {
  enum class Form : std::uint8_t { Dense, Sparse, Cells };

  Table() = default;
  /// Dense, and filled with `fill`.
  Table(std::size_t row_count, std::size_t column_count, double fill = 0);

  /// For a dense table only.
  std::span<double> operator[](std::size_t row) { return {values.data() + row * columns, columns}; }
  std::span<const double> operator[](std::size_t row) const {
    return {values.data() + row * columns, columns};
  }

  /// For any form. What a sparse table does not store is 0.
  Cell at(std::size_t row, std::size_t column) const;

  Form form = Form::Dense;
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// It has one column, and in Python one dimension.
  bool flat = false;
  NumberType type = NumberType::Float64;
  /// One for each column, if it stands for a data frame.
  std::vector<NumberType> column_types;

  /// Dense: row after row. Sparse: as in `Rows::Sparse`, with rising indices in each row.
  std::vector<double> values;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> indices;
  std::vector<Cell> cells;
  /// If the values are a classifier's labels, the position of each among its output's classes.
  std::vector<std::int64_t> positions;
};

/// A class or a category.
struct Label {
  enum class Kind : std::uint8_t { None, Bool, Integer, Real, Text, Bytes };

  bool has_text() const { return kind == Kind::Text || kind == Kind::Bytes; }
  bool operator==(const Label&) const = default;

  Kind kind = Kind::None;
  std::string text;  ///< For any kind, as Python would print it.
  double number = 0;
  std::int64_t integer = 0;  ///< For Bool and Integer, exactly.
};

using Labels = std::vector<Label>;

}  // namespace firkin
