#pragma once
#include <compare>
#include <string_view>

namespace firkin::pickle {

struct Name {
  std::string_view module;
  std::string_view name;
  auto operator<=>(const Name&) const = default;
};

/// Whether a Global may have these names.
bool is_global_name(std::string_view module, std::string_view name);

/// What a name in a pickle of this protocol is called in Python 3 and in the catalog. Either part
/// may be a view of the one that was given.
Name present_name(Name written, int protocol);

}  // namespace firkin::pickle
