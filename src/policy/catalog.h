#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "firkin/nodes.h"
#include "policy/checks/checks.h"
#include "policy/pattern.h"

// What may be held, built and called with no trust. The data is in catalog/, and
// docs/extending.md explains each member. A library's file is parsed when it is first needed, and
// never changes afterwards.

namespace firkin {

using Words = std::set<std::string, std::less<>>;

struct Entry {
  std::string module;
  std::string name;
  /// What the class or function itself may be used as. It may always be held.
  Words roles;

  /// How an instance is made. Nothing if none may be.
  std::optional<How> how;
  std::string via;
  Words groups;
  /// A part with no pattern must be absent.
  const Pattern* args = nullptr;
  const Pattern* items = nullptr;
  const Pattern* keys = nullptr;
  const Pattern* values = nullptr;
  const Pattern* state = nullptr;

  /// An adapter's keywords, or the keys of a state that is a dict and has no pattern of its own.
  std::map<std::string, const Pattern*, std::less<>> fields;
  /// The adapter takes no keywords, and the fields are the attributes in its state, `(None, {})`.
  bool attributes = false;
  Words required;
  /// The keywords that an adapter can do without.
  Words optional;
  /// For an adapter whose state is a pair, what the dict of attributes that comes first may hold.
  const Pattern* state_extra = nullptr;
  /// What a key that is not among the fields may hold, if there may be one.
  const Pattern* extra = nullptr;
  /// The class's attributes, which such a key must not shadow.
  std::vector<const Words*> members;
  /// For a field, the extent of each axis: a number, "_", a free name, or ".an_integer_field".
  std::map<std::string, std::vector<std::string>> shapes;

  std::vector<Check> checks;
  bool frees_recursively = false;
};

/// The entry for exactly this name, or for the name that it is a listed alias of.
const Entry* find_entry(std::string_view module, std::string_view name);

/// What a search may set a parameter to, if some listed estimator restricts one of that name.
const Pattern* find_guarded_parameter(std::string_view name);

/// Every entry of every library.
std::vector<const Entry*> all_entries();

}  // namespace firkin
