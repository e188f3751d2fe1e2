#include <unordered_set>

#include "graph/strided.h"
#include "models/torch_module.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// A fused step goes through the memory of each of these as one run, as long as the parameter's.
void check_fused_like(const Value& tensor, const Value& parameter) {
  const auto memory = [](const Value& each) {
    if (!is_torch_tensor(each) || each.find("layout") || each["data"].kind() != Kind::Array)
      unchecked("it is fused, and has something other than a dense tensor");
    const ArrayNode data(each.graph(), each["data"].id());
    Strided layout{data.shape(), data.strides(),
                   static_cast<std::int64_t>(data.dtype().item_size())};
    const auto extent = layout.extent();
    if (!extent || extent->size() / layout.item_size < layout.count())
      unchecked("it is fused, and has a tensor whose elements overlap");
    return std::pair(layout.shape, each["dtype"].text());
  };
  if (memory(tensor) != memory(parameter))
    unchecked("it is fused, and has a slot or gradient that is unlike its parameter");
}

void check_fused_parameter(const Value& parameter) {
  check_fused_like(parameter, parameter);
  if (parameter.state().is_none()) return;
  if (const auto gradient = parameter.state().item(1).find_set("grad"))
    check_fused_like(*gradient, parameter);
}

void check_optimizer(const Value& optimizer) {
  std::unordered_set<NodeId> fused;
  for (const Value& group : optimizer["param_groups"].items()) {
    const auto flag = group.find_set("fused");
    for (const Value& parameter : group["params"].items()) {
      if (!flag || flag->id() == kFalse) continue;
      check_fused_parameter(parameter);
      fused.insert(parameter.id());
    }
  }
  const auto state = mapping_entries(optimizer["state"]);
  for (std::size_t i = 0; i < state.size(); i += 2) {
    const auto slots = mapping_entries(state[i + 1]);
    for (std::size_t k = 0; k < slots.size(); k += 2) {
      const Value& name = slots[k];
      const Value& slot = slots[k + 1];
      if (name.kind() != Kind::Str) unchecked("it has a slot with no name");
      // __setstate__ makes a tensor of whatever is in one of these.
      const bool is_scalar = name.is_text("step") || name.is_text("eta") || name.is_text("mu") ||
                             name.is_text("mu_product");
      if (is_scalar && has_children(slot.kind()) && !is_torch_tensor(slot))
        unchecked("its slot '{}' is neither a number nor a tensor", name.text());
      if (!is_scalar && !slot.is_none() && fused.contains(state[i].id()))
        check_fused_like(slot, state[i]);
    }
  }
}

}  // namespace

Checks torch_optim_checks() { return {{"torch_optimizer", check_optimizer}}; }

}  // namespace firkin
