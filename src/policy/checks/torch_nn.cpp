#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/torch_module.h"
#include "policy/catalog.h"
#include "policy/checks/checks.h"

// torch checks the operands of nearly every kernel. These are for the ones that it does not.

namespace firkin {
namespace {

std::int64_t size_of(const TorchModule& module, std::string_view name, std::int64_t least = 1) {
  const std::int64_t value = module.integer(name);
  if (value < least || value > INT32_MAX) unchecked("its {} is {}", name, value);
  return value;
}

bool is_partial(const Value& value) {
  return value.class_name() == "partial" && value.state().kind() == Kind::Tuple;
}

/// What a hook returns replaces the inputs or the output, and no listed function is meant as one.
void check_hook(const Value& hook) {
  if (!is_partial(hook)) return;
  const Value function = hook.state().item(0);
  const Graph& graph = hook.graph();
  const NodeId named =
      function.kind() == Kind::Object ? ObjectNode(graph, function.id()).callee : function.id();
  if (graph.kind(named) != Kind::Global) return;
  const GlobalNode global(graph, named);
  if (find_entry(global.module, global.name) != nullptr)
    unchecked("it has {} as a hook", global.dotted());
}

void check_module(const Value& value) {
  TorchModule module(value);
  module.check_weight_norms();
  for (const char* table : {"_forward_pre_hooks", "_forward_hooks"})
    std::ranges::for_each(module.hooks(table), check_hook);

  static constexpr std::array<std::string_view, 6> kHolders = {
      "Module", "Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict"};
  if (std::ranges::count(kHolders, module.class_name()) != 0) return;
  for (const Value& tensor : module.tensors()) {
    const auto layout = tensor.find("layout");
    if (tensor.find("scale") ||
        (layout && (layout->is_text("nested") || layout->is_text("mkldnn"))))
      unchecked("it has a nested, quantized or mkldnn tensor, which its kernels may not expect");
  }
}

void check_extents(const TorchModule& module, std::string_view name, std::int64_t most) {
  const auto setting = module.setting(name);
  if (!setting || setting->kind() == Kind::Str) return;
  const Value given = setting->class_name() == "Size" ? setting->args().item(0) : *setting;
  const bool is_list = given.kind() == Kind::Tuple || given.kind() == Kind::List;
  for (const Value& extent : is_list ? given.items() : std::vector{given}) {
    if (!extent.is_none() && (extent.integer() > most || extent.integer() < -most))
      unchecked("its {} of {} is more than torch's kernels allow for", name, extent.integer());
  }
}

/// The sums and products of these must not overflow.
void check_window(const Value& value) {
  const TorchModule module(value);
  for (const char* name : {"kernel_size", "stride", "dilation", "padding", "output_padding",
                           "output_size", "_reversed_padding_repeated_twice"}) {
    check_extents(module, name, 1 << 20);
  }
}

/// oneDNN crashes on a stride of 32,768.
void check_transposed(const Value& value) { check_extents(TorchModule(value), "stride", 2048); }

/// The fused kernels divide by the number of heads, and read the bias as the weight's type.
void check_projection(TorchModule attention) {
  size_of(attention, "num_heads");
  const std::int64_t width = size_of(attention, "embed_dim");
  const auto weight = attention.type_of("in_proj_weight");
  if (!weight) return;
  const TensorType bias{{3 * width}, weight->dtype};
  if (weight->shape != std::vector{3 * width, width} ||
      attention.type_of("in_proj_bias").value_or(bias) != bias) {
    unchecked("its attention's projection does not fit the width {}", width);
  }
}

void check_attention(const Value& value) { check_projection(TorchModule(value)); }

/// It takes the attributes of its attention, of whatever class that is, to a fused kernel.
void check_encoder_layer(const Value& value) {
  const auto attention = TorchModule(value).child("self_attn");
  if (attention && attention->is_stock()) check_projection(*attention);
}

struct LstmWeight {
  std::string name;
  std::vector<std::int64_t> shape;
};

/// Stops once there are more than `most`.
std::vector<LstmWeight> lstm_weights(const TorchModule& lstm, std::size_t most) {
  const std::int64_t input = size_of(lstm, "input_size");
  const std::int64_t hidden = size_of(lstm, "hidden_size");
  const std::int64_t projected = lstm.setting("proj_size") ? size_of(lstm, "proj_size", 0) : 0;
  const std::int64_t output = projected > 0 ? projected : hidden;
  const std::int64_t directions = size_of(lstm, "bidirectional", 0) != 0 ? 2 : 1;
  const std::int64_t cells = size_of(lstm, "num_layers") * directions;
  const bool has_bias = size_of(lstm, "bias", 0) != 0;
  std::vector<LstmWeight> weights;
  for (std::int64_t cell = 0; cell < cells && weights.size() <= most; ++cell) {
    const std::int64_t layer = cell / directions;
    const auto add = [&](std::string_view part, std::vector<std::int64_t> shape) {
      const char* suffix = cell % directions == 0 ? "" : "_reverse";
      weights.push_back({fmt::format("{}_l{}{}", part, layer, suffix), std::move(shape)});
    };
    add("weight_ih", {4 * hidden, layer == 0 ? input : output * directions});
    add("weight_hh", {4 * hidden, output});
    if (has_bias) {
      add("bias_ih", {4 * hidden});
      add("bias_hh", {4 * hidden});
    }
    if (projected > 0) add("weight_hr", {projected, hidden});
  }
  return weights;
}

/// oneDNN reads `_flat_weights` by the module's sizes, and that list is filled again by name.
void check_lstm(const Value& value) {
  TorchModule lstm(value);
  const auto list = [&](std::string_view name) {
    return lstm.setting(name).value_or(value[name]).items();
  };
  const auto names = list("_flat_weights_names");
  const auto flat = list("_flat_weights");
  const auto expected = lstm_weights(lstm, names.size());
  if (names.size() != expected.size() || flat.size() != expected.size())
    unchecked("it does not have the weights that its sizes call for");
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto& [name, shape] = expected[i];
    const TensorType type{shape, TensorType::of(flat[0]).dtype};
    if (!names[i].is_text(name) || TensorType::of(flat[i]) != type || lstm.type_of(name) != type) {
      unchecked("its {} is not {} of the shape [{}], as its sizes call for", name, type.dtype,
                fmt::join(shape, ", "));
    }
  }
}

/// torch resizes the tensor that it is given as `out`, which may be one that was checked.
void check_partial(const Value& partial) {
  const Value keywords = partial.state().item(2);
  const auto out = keywords.is_none() ? std::nullopt : keywords.find("out");
  if (out && is_torch_tensor(*out)) unchecked("it writes into a tensor");
}

}  // namespace

Checks torch_nn_checks() {
  return {{"torch_module", check_module},
          {"torch_window", check_window},
          {"torch_transposed", check_transposed},
          {"torch_attention", check_attention},
          {"torch_encoder_layer", check_encoder_layer},
          {"torch_lstm", check_lstm},
          {"torch_partial", check_partial}};
}

}  // namespace firkin
