#include <fmt/format.h>

#include <unordered_set>

#include "graph/strided.h"
#include "models/torch_tensor.h"
#include "policy/checks/checks.h"

// torch checks the operands of nearly every kernel. These are for the ones that it does not, and
// for the loops in its __setstate__ methods.

namespace firkin {
namespace {

/// The keys and values, in turn, of a dict or of an instance of a subclass.
std::vector<Value> entries_of(const Value& mapping) {
  if (mapping.kind() == Kind::Dict) return mapping.items();
  if (mapping.class_name() != "OrderedDict" && mapping.class_name() != "defaultdict")
    mapping.unexpected("a dict");
  const NodeId entries = ObjectNode(mapping.graph(), mapping.id()).entries;
  if (entries == kNone) return {};
  return Value(mapping.graph(), entries, mapping.ledger(), mapping.name()).items();
}

bool is_tensor(const Value& value) {
  return value.kind() == Kind::Object &&
         value.graph().is_text(ObjectNode(value.graph(), value.id()).via, kTensorAdapter);
}

void check_lstm_weight(const Value& weight, const std::vector<std::int64_t>& shape,
                       std::string_view dtype, std::string_view name) {
  if (!is_tensor(weight) || weight.find("layout") || weight["dtype"].text() != dtype)
    unchecked("its {} is not a dense tensor like the others", name);
  if (tensor_shape(weight) != shape) {
    unchecked("its {} has the shape [{}], where its sizes call for [{}]", name,
              fmt::join(tensor_shape(weight), ", "), fmt::join(shape, ", "));
  }
}

struct LstmWeight {
  std::string name;
  std::vector<std::int64_t> shape;
};

/// Stops once there are more than `most`.
std::vector<LstmWeight> lstm_weights(const Value& lstm, std::size_t most) {
  const auto size = [&](std::string_view name) {
    const std::int64_t value = lstm[name].integer();
    if (value < 0 || value > INT32_MAX) unchecked("its {} is {}", name, value);
    return value;
  };
  const std::int64_t hidden = size("hidden_size");
  const std::int64_t projected = size("proj_size");
  const std::int64_t output = projected > 0 ? projected : hidden;
  const std::int64_t directions = size("bidirectional") != 0 ? 2 : 1;
  std::vector<LstmWeight> weights;
  for (std::int64_t cell = 0; cell < size("num_layers") * directions && weights.size() <= most;
       ++cell) {
    const std::int64_t layer = cell / directions;
    const auto add = [&](std::string_view part, std::vector<std::int64_t> shape) {
      const char* suffix = cell % directions == 0 ? "" : "_reverse";
      weights.push_back({fmt::format("{}_l{}{}", part, layer, suffix), std::move(shape)});
    };
    add("weight_ih", {4 * hidden, layer == 0 ? size("input_size") : output * directions});
    add("weight_hh", {4 * hidden, output});
    if (size("bias") != 0) {
      add("bias_ih", {4 * hidden});
      add("bias_hh", {4 * hidden});
    }
    if (projected > 0) add("weight_hr", {projected, hidden});
  }
  return weights;
}

/// The kernel is given `_flat_weights`, which is filled again by name when the module is moved.
void check_lstm(const Value& lstm) {
  const auto names = lstm["_flat_weights_names"].items();
  const auto flat = lstm["_flat_weights"].items();
  const auto parameters = entries_of(lstm["_parameters"]);
  const auto expected = lstm_weights(lstm, names.size());
  if (flat.empty() || names.size() != expected.size() || flat.size() != expected.size())
    unchecked("it does not have the weights that its sizes call for");
  const std::string_view dtype = flat[0]["dtype"].text();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto& [name, shape] = expected[i];
    check_lstm_weight(flat[i], shape, dtype, name);
    bool registered = false;
    lstm.ledger().charge(parameters.size());
    for (std::size_t k = 0; k < parameters.size(); k += 2) {
      if (!parameters[k].is_text(name)) continue;
      check_lstm_weight(parameters[k + 1], shape, dtype, name);
      registered = true;
    }
    if (!registered || !names[i].is_text(name) || lstm.find(name))
      unchecked("its {} is computed, or is not a parameter", name);
  }
}

void check_parametrized(const Value& parametrized) {
  if (parametrized["module"].class_name() == "LSTM")
    unchecked("firkin cannot check the weights that it computes for an LSTM");
}

/// A fused step goes through the memory of each of these as one run, as long as the parameter's.
void check_fused_like(const Value& tensor, const Value& parameter) {
  const auto memory = [](const Value& each) {
    if (!is_tensor(each) || each.find("layout") || each["data"].kind() != Kind::Array)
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
  const auto state = entries_of(optimizer["state"]);
  for (std::size_t i = 0; i < state.size(); i += 2) {
    const auto slots = entries_of(state[i + 1]);
    for (std::size_t k = 0; k < slots.size(); k += 2) {
      const Value& name = slots[k];
      const Value& slot = slots[k + 1];
      if (name.kind() != Kind::Str) unchecked("it has a slot with no name");
      // __setstate__ makes a tensor of whatever is in one of these.
      const bool is_scalar = name.is_text("step") || name.is_text("eta") || name.is_text("mu") ||
                             name.is_text("mu_product");
      if (is_scalar && has_children(slot.kind()) && !is_tensor(slot))
        unchecked("its slot '{}' is neither a number nor a tensor", name.text());
      if (!is_scalar && !slot.is_none() && fused.contains(state[i].id()))
        check_fused_like(slot, state[i]);
    }
  }
}

}  // namespace

Checks torch_nn_checks() {
  return {{"torch_lstm", check_lstm},
          {"torch_parametrized", check_parametrized},
          {"torch_optimizer", check_optimizer}};
}

}  // namespace firkin
