#pragma once
#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace firkin {

/// Thrown by a view whose data describes a model that cannot exist. The message is a clause that
/// gives the numbers, such as "node 4 has child 91, but the tree has 9 nodes". The audit adds the
/// path in the model and the advice.
class InvalidModel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a view whose data may be sound, but holds something that firkin cannot check or that
/// acts on the machine. Such an object loads only if the caller trusts its type.
class UncheckedModel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> why, Args&&... args) {
  throw InvalidModel(fmt::format(why, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void unchecked(fmt::format_string<Args...> why, Args&&... args) {
  throw UncheckedModel(fmt::format(why, std::forward<Args>(args)...));
}

}  // namespace firkin
