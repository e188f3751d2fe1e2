#include "pickle/torch/tensors.h"

#include <fmt/format.h>

#include "pickle/arrays.h"
#include "pickle/dtypes.h"

namespace firkin::pickle {

Tensor Tensor::from(const Form& rewritten) {
  Draft& draft = rewritten.draft();
  if (!rewritten.is_adapted(kTensorAdapter) || !rewritten.state().is_none() ||
      !draft.is_global(rewritten.callee(), "torch", "Tensor")) {
    unknown_form();
  }
  const auto find = [&](std::string_view name) {
    return draft.find(rewritten.slot(ObjectNode::kKeywords), name);
  };
  Tensor tensor{rewritten.field("data"), find_torch_dtype(rewritten.field("dtype").text())};
  for (const std::string_view name :
       split_words("layout shape strides conj neg indices coalesced scale zero_point axis")) {
    if (const auto value = find(name)) tensor.details.emplace_back(name, *value);
  }
  tensor.device = find("device").value_or(kNone);
  tensor.requires_grad = find("requires_grad").has_value();
  return tensor;
}

void Tensor::store_in(const Form& object) const {
  Draft& draft = object.draft();
  Draft::Fields fields{{"data", data}, {"dtype", object.add_text(dtype->name)}};
  fields.insert(fields.end(), details.begin(), details.end());
  if (device != kNone) fields.emplace_back("device", device);
  if (requires_grad) fields.emplace_back("requires_grad", kTrue);

  const NodeId made = type == kNone ? draft.global("torch", "Tensor") : type;
  // Another class may have a `__setstate__`, which is called even with nothing.
  const bool is_stock = object.at(made).is_a("torch", "Tensor Parameter UninitializedParameter");
  const bool has_attributes = attributes != kNone && !(draft.is(attributes, Kind::Dict) &&
                                                       draft.graph().children(attributes).empty());
  Draft::Fields autograd;
  if (hooks != kNone) autograd.emplace_back("_backward_hooks", hooks);
  const NodeId state = is_stock && !has_attributes && autograd.empty()
                           ? kNone
                           : draft.tuple({attributes, draft.dict(autograd)});
  draft.adapt(object, made, kTensorAdapter, fields, state);
}

/// Since 1.0 the hooks are always written as an empty OrderedDict.
void Tensor::set_autograd(const Form& wants_grad, const Form& backward_hooks) {
  requires_grad = wants_grad.integer() != 0;
  const bool is_empty =
      backward_hooks.draft().is_object(backward_hooks, "collections", "OrderedDict") &&
      backward_hooks.slot(ObjectNode::kArgs).is_none() &&
      backward_hooks.draft().is_bare(backward_hooks);
  hooks = is_empty ? kNone : backward_hooks;
}

NodeId add_view(Draft& draft, const TorchDType& dtype, NodeId buffer, std::int64_t offset,
                const Strided& layout) {
  const NodeId type = add_plain_dtype(draft, dtype.code);
  const NodeId shape = add_ints(draft, layout.shape);
  const NodeId strides = add_ints(draft, layout.strides);
  Graph& graph = draft.graph();
  return graph.add_node(Kind::Array, {type, shape, strides, graph.add_int(offset), buffer});
}

NodeId add_empty(Draft& draft, const TorchDType& dtype, const std::vector<std::int64_t>& shape) {
  return add_array(draft, dtype.code, shape, "");
}

NodeId device_name(const Form& device) {
  std::string name;
  if (device.draft().is_object(device, "torch", "device")) {
    const auto parts = device.arguments(1, 2);
    name = parts[0].text();
    if (parts.size() == 2) name += fmt::format(":{}", parts[1].integer());
  } else {
    name = device.text();
  }
  return name == "cpu" ? kNone : device.add_text(name);
}

}  // namespace firkin::pickle
