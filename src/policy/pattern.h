#pragma once
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace firkin {

/// The values that one slot of a catalog entry admits. docs/extending.md gives the notation.
struct Pattern {
  enum class Op : std::uint8_t {
    Any,
    Data,
    None,
    Bool,
    Int,
    Float,
    Str,
    Name,
    Bytes,
    DType,
    Literal,   ///< The string `words[0]`.
    Array,     ///< With one of the type strings or kind letters in `words`, if there are any.
    Instance,  ///< An object in the group `words[0]`.
    Global,    ///< A class, function or constant in the role `words[0]`.
    List,      ///< These four hold any number of `parts[0]`.
    Tuple,
    Set,
    Objects,
    Dict,        ///< From `parts[0]` to `parts[1]`.
    Mapping,     ///< Like Dict, but an OrderedDict will do.
    Parameters,  ///< From parameter names to `parts[0]`, or to what a guarded parameter admits.
    Choices,     ///< Like Parameters, but a guarded parameter has a list of what it admits.
    Fixed,       ///< A tuple of exactly `parts`.
    Record,      ///< A dict from exactly the keys `words` to `parts`; "key?" may be absent.
    Union,
  };

  Op op = Op::Union;
  std::vector<const Pattern*> parts;
  std::vector<std::string> words;
  std::optional<std::pair<std::int64_t, std::int64_t>> range;
  /// As it was written, for messages.
  std::string text;
};

/// Parses and owns the patterns of one catalog file. A mistake throws std::logic_error.
class PatternPool {
 public:
  /// Names that this pool does not define are looked up in `fallback`.
  explicit PatternPool(const PatternPool* fallback) : fallback_(fallback) {}

  /// Defines `$name` for each pair. The definitions may use each other and themselves.
  void define(const std::map<std::string, std::string>& definitions);
  const Pattern* parse(const std::string& text);

 private:
  class Parser;
  const Pattern* named(const std::string& name) const;

  const PatternPool* fallback_;
  std::deque<Pattern> patterns_;
  std::map<std::string, Pattern*> named_;
  std::map<std::string, const Pattern*> parsed_;
};

}  // namespace firkin
