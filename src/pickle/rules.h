#pragma once
#include <span>
#include <string_view>

#include "pickle/draft.h"

// A library pickles its objects through helper functions and private layouts. A rule turns such an
// object into the one that it means, so that the audit judges that and no helper is ever called.

namespace firkin::pickle {

/// Called once for each Object whose callee has the rule's name, whether it is called or made by
/// `__new__`. Its children have been rewritten, but for one on a cycle through the object itself.
///
/// Returns false, leaving the object as it was, for a layout that it does not know; the audit then
/// asks for trust. May throw a firkin error, to which the object's path is added. If it gives the
/// object another callee, that one's rule runs next.
using Rewrite = bool (*)(Draft& draft, NodeId id);

struct Rule {
  std::string_view module;  ///< Empty, with an empty name, for any callee that has no other rule.
  std::string_view name;    ///< Empty for any name in the module that has no rule of its own.
  /// Null for a name that only ever serves another rule, which takes in or drops its objects. Any
  /// other name that is dropped, unless the catalog lists it, is reported as needing trust.
  Rewrite rewrite;
};

/// Gives a name its present form as soon as it is read, so that rules need only know that one.
struct Move {
  std::string_view old_module;
  std::string_view old_name;  ///< Empty for every name in the module.
  std::string_view module;
  std::string_view name;  ///< Empty to keep it.
};

/// In libraries/ and torch/: pandas, scipy, standard value types, exceptions, boosters and tensors.
std::span<const Rule> library_rules();
std::span<const Move> library_moves();

}  // namespace firkin::pickle
