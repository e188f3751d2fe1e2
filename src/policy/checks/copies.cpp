#include <algorithm>
#include <vector>

#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// With strides of zero, or as one of many views, an array can be far larger than its buffer.
void charge_copy(const Value& value) {
  if (value.kind() != Kind::Array) return;
  const ArrayNode array(value.graph(), value.id());
  const std::uint64_t item_size = std::max<std::uint64_t>(array.dtype().item_size(), 1);
  value.ledger().charge(std::min(array.size(), UINT64_MAX / 2 / item_size) * item_size);
}

void check_jax_array(const Value& array) { charge_copy(array["data"]); }

/// Each level of a structure holds a copy of all that is below it, shared parts and all.
void check_jax_structure(const Value& structure) {
  constexpr std::uint64_t kNodeBytes = 256;
  std::vector<Value> pending{structure};
  while (!pending.empty()) {
    const Value children = pending.back()["children"];
    pending.pop_back();
    structure.ledger().charge(children.item_count() * kNodeBytes);
    for (const Value& child : children.items()) pending.push_back(child);
  }
}

void check_pytensor_container(const Value& container) {
  const Value storage = container["storage"];
  if (storage.item_count() != 1) unchecked("its storage does not hold exactly one value");
  charge_copy(storage.item(0));
}

}  // namespace

/// For adapters that may copy much as they make their object.
Checks copy_checks() {
  return {{"jax_array", check_jax_array},
          {"jax_structure", check_jax_structure},
          {"pytensor_container", check_pytensor_container}};
}

}  // namespace firkin
