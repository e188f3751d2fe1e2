#pragma once
#include <unordered_map>

#include "predict/step.h"

namespace firkin::predict {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return std::hash<std::string_view>()(text);
  }
};
using TextPositions = std::unordered_map<std::string, std::size_t, TextHash, std::equal_to<>>;

/// The categories of one column.
class Categories {
 public:
  Categories(Lowering& lowering, const Labels& all);

  std::size_t size() const { return size_; }
  /// The position of a cell's category. Throws BadCell for text where all are numbers, which is
  /// more likely a misread number than a new category.
  std::optional<std::size_t> find(const Table& table, std::size_t row, std::size_t column) const;
  /// Throws BadCell.
  [[noreturn]] static void unknown(const Table& table, std::size_t row, std::size_t column);

 private:
  std::size_t size_;
  TextPositions texts_;
  std::unordered_map<double, std::size_t> numbers_;
  std::optional<std::size_t> nan_, none_;
};

/// NaN or None.
bool is_missing(const Cell& cell);

}  // namespace firkin::predict
