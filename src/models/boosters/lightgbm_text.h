#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace firkin {

/// One "key=value" line of a LightGBM model. Reading it as something that it is not throws
/// InvalidModel. Lists are separated by spaces.
///
/// Numbers must be spelled as LightGBM prints them. Its own parsers wrap on overflow, read a
/// missing or misspelled number as zero, and end the process if they fail inside a tree.
struct LightgbmField {
  std::string_view key;
  std::string_view value;

  /// One integer from `least` to `most`.
  std::int64_t integer(std::int64_t least, std::int64_t most) const;

  /// Exactly `count` integers that each fit `T`, which is std::int32_t or std::uint32_t.
  template <class T = std::int32_t>
  std::vector<T> integers(std::size_t count) const;

  /// Check that the value is exactly `count` numbers, without the cost of converting them.
  void check_integers(std::size_t count) const;
  void check_reals(std::size_t count) const;

  /// The numbers of a value that passed `check_reals`.
  std::vector<double> reals() const;

  std::vector<std::string_view> words() const;
};

/// Reads the lines of a LightGBM model in order. Borrows the text.
class LightgbmLines {
 public:
  explicit LightgbmLines(std::string_view text) : rest_(text) {}

  /// The next line, without its line feed.
  std::string_view next();

  /// Moves past the next line if it is `line`.
  bool skip(std::string_view line);
  void expect(std::string_view line);

  /// Moves past the next line if it sets `key`.
  std::optional<LightgbmField> optional_field(std::string_view key);
  LightgbmField field(std::string_view key);

  std::string_view rest() const { return rest_; }

 private:
  bool sets(std::string_view key) const;
  [[noreturn]] void missing(std::string_view wanted) const;

  std::string_view rest_;
};

}  // namespace firkin
