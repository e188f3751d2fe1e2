#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/store.h"

namespace firkin::stores {

struct Field {
  std::string key;
  Condition::Value value;
};

/// The scalars of untrusted metadata, under dotted keys. Nothing if it is not a JSON object.
std::optional<std::vector<Field>> fields_of(std::string_view metadata);

/// The "metadata" of a description, as JSON. Throws CorruptFileError if it has none.
std::string metadata_of(std::string_view description);

/// A description with the members of `metadata` added. Throws std::invalid_argument unless that is
/// a JSON object or empty.
std::string with_metadata(std::string description, std::string_view metadata);

}  // namespace firkin::stores
