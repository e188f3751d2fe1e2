#pragma once
#include <optional>
#include <string>
#include <vector>

#include "firkin/file.h"

// What differs between two saved models. docs/diff.md says what is compared.

namespace firkin {

/// All its text is printable.
struct Change {
  enum class Topic : std::uint8_t { Version, Metadata, Parameter, Structure, Code, Array, Value };

  /// In lower case, such as "parameter".
  const char* topic_name() const;

  Topic topic = Topic::Value;
  std::string path;
  /// Each is absent where only the other file has something at the path.
  std::optional<std::string> before = {}, after = {};
  /// For numbers, the size of the change in words. For code, the lines that differ.
  std::string detail = "";
  /// For arrays of one shape: how many elements differ, and if they are numbers by how much at
  /// most, and the norm of the differences over that of the first array.
  std::optional<std::uint64_t> count = {};
  std::optional<double> largest = {}, relative = {};
  /// The changes that are not listed because their paths differ from this one only in positions.
  std::uint64_t alike = 0;
};

struct Diff {
  /// Whether nothing but versions and metadata differs.
  bool is_same_model() const;
  /// A printable report for people.
  std::string text() const;
  std::string json() const;

  /// By topic, and within one in the order of the model.
  std::vector<Change> changes;
  /// Those that are beyond the limit of their topic, and not counted in any `alike`.
  std::uint64_t omitted = 0;
};

struct DiffOptions {
  /// List every change, instead of a few that are alike and some hundreds on each topic.
  bool all = false;
  /// To put in front of an error about either file.
  std::string first_name = "", second_name = "";
};

/// Reads both files whole, and runs and imports nothing. Throws what File does.
Diff diff(const File& first, const File& second, const DiffOptions& options = {});

}  // namespace firkin
