#include "models/torch_module.h"

#include <algorithm>

#include "models/torch_tensor.h"

namespace firkin {
namespace {

/// Of tensors that are computed from computed ones. A cycle ends here too.
constexpr int kMaxDepth = 8;

/// The module in which the class of `value` is, if that is one that the catalog covers.
std::string_view stock_home(const Value& value) {
  if (value.class_name().empty()) return {};
  const GlobalNode cls(value.graph(), ObjectNode(value.graph(), value.id()).callee);
  const bool is_stock =
      cls.module.starts_with("torch.nn.") || cls.module == "torch.optim.swa_utils";
  return is_stock ? cls.module : std::string_view();
}

bool is_parametrized(const Value& module) {
  return stock_home(module) == "torch.nn.utils.parametrize" &&
         module.class_name() == "register_parametrization";
}

template <class Visit>
void for_each_entry(const Value& module, std::string_view table, Visit visit) {
  const auto found = module.find(table);
  const auto entries = found ? mapping_entries(*found) : std::vector<Value>();
  for (std::size_t i = 0; i < entries.size(); i += 2) visit(entries[i], entries[i + 1]);
}

}  // namespace

std::vector<Value> mapping_entries(const Value& mapping) {
  if (mapping.kind() == Kind::Dict) return mapping.items();
  if (mapping.class_name() != "OrderedDict" && mapping.class_name() != "defaultdict")
    mapping.unexpected("a dict");
  const NodeId entries = ObjectNode(mapping.graph(), mapping.id()).entries;
  if (entries == kNone) return {};
  return Value(mapping.graph(), entries, mapping.ledger(), mapping.name()).items();
}

bool is_torch_tensor(const Value& value) {
  return value.kind() == Kind::Object &&
         value.graph().is_text(ObjectNode(value.graph(), value.id()).via, kTensorAdapter);
}

TensorType TensorType::of(const Value& tensor) {
  if (!is_torch_tensor(tensor) || tensor.find("layout") || tensor.find("scale"))
    tensor.unexpected("a dense tensor");
  return {tensor_shape(tensor), tensor["dtype"].text()};
}

TorchModule::TorchModule(const Value& module, int depth)
    : object_(is_parametrized(module) ? module["module"] : module),
      depth_(depth),
      home_(stock_home(object_)) {
  if (depth > kMaxDepth || is_parametrized(object_)) unchecked("it is parametrized too deeply");
  if (!is_stock() && depth > 0) return;
  const auto hold = [&](const Value& name, const Value& value) {
    if (!value.is_none()) held_.emplace(name.text(), value);
  };
  if (object_.state().is_none()) return;
  const auto attributes = mapping_entries(object_.state());
  for (std::size_t i = 0; i < attributes.size(); i += 2) hold(attributes[i], attributes[i + 1]);
  for_each_entry(object_, "_parameters", hold);
  for_each_entry(object_, "_buffers", hold);
  for_each_entry(object_, "_modules", [&](const Value& name, const Value& value) {
    if (!value.is_none()) children_.emplace(name.text(), value);
  });
  for (const Value& hook : hooks("_forward_pre_hooks")) {
    const std::string_view home = stock_home(hook);
    if (home.starts_with("torch.nn.utils."))
      computing_hooks_.emplace(hook[home.ends_with(".prune") ? "_tensor_name" : "name"].text(),
                               hook);
  }
}

std::vector<Value> TorchModule::tensors() const {
  std::vector<Value> found;
  for (const auto& [name, value] : held_) {
    if (is_torch_tensor(value)) found.push_back(value);
  }
  return found;
}

std::vector<Value> TorchModule::hooks(std::string_view table) const {
  std::vector<Value> found;
  for_each_entry(object_, table, [&](const Value&, const Value& hook) { found.push_back(hook); });
  return found;
}

std::optional<Value> TorchModule::setting(std::string_view name) const {
  auto value = object_.find_set(name);
  if (held_.count(name) > (value ? 1U : 0U) || computing_hooks_.contains(name) ||
      parametrization(name)) {
    unchecked("its {} is computed, or is a parameter or buffer", name);
  }
  return value;
}

std::int64_t TorchModule::integer(std::string_view name) const {
  const auto value = setting(name);
  if (!value) unchecked("it has no {}", name);
  return value->integer();
}

std::optional<TorchModule> TorchModule::child(std::string_view name) const {
  const auto count = children_.count(name);
  if (count > 1 || held_.contains(name)) unchecked("its {} is not a module", name);
  if (count == 0) return std::nullopt;
  return TorchModule(children_.find(name)->second, depth_ + 1);
}

std::optional<TorchModule> TorchModule::parametrization(std::string_view name) const {
  const auto all = child("parametrizations");
  if (!all) return std::nullopt;
  if (!all->is_stock() || all->class_name() != "ModuleDict")
    unchecked("its parametrizations are not in a ModuleDict");
  return all->child(name);
}

std::optional<TensorType> TorchModule::type_of(const std::string& name) {
  if (const auto known = types_.find(name); known != types_.end()) return known->second;
  if (++depth_ > kMaxDepth) unchecked("its {} is computed in too many steps", name);
  std::optional<TensorType> type;
  const auto include = [&](const TensorType& source) {
    if (type && *type != source) unchecked("its {} is computed with another shape or type", name);
    type = source;
  };
  for (auto [it, end] = held_.equal_range(name); it != end; ++it)
    include(TensorType::of(it->second));
  for (auto [it, end] = computing_hooks_.equal_range(name); it != end; ++it)
    include(computed_by(it->second, name));
  --depth_;
  if (auto list = parametrization(name)) include(list->result());
  return types_[name] = type;
}

TensorType TorchModule::required_type(const std::string& name) {
  const auto type = type_of(name);
  if (!type) unchecked("it has no {}", name);
  return *type;
}

TensorType TorchModule::computed_by(const Value& hook, const std::string& name) {
  const std::string_view home = stock_home(hook);
  if (home.ends_with(".weight_norm"))
    return normalized(name + "_g", name + "_v", hook["dim"].integer());
  TensorType original = required_type(name + "_orig");
  if (home.ends_with(".prune") && required_type(name + "_mask").shape != original.shape)
    unchecked("its {} has a mask of another shape", name);
  return original;
}

TensorType TorchModule::normalized(const std::string& magnitude, const std::string& direction,
                                   std::int64_t dim) {
  TensorType weight = required_type(direction);
  TensorType norms{{}, weight.dtype};
  const auto rank = std::ssize(weight.shape);
  // torch takes -1 for the norm of the whole tensor.
  if (dim != -1 && dim >= -rank && dim < rank) {
    const auto axis = static_cast<std::size_t>((dim + rank) % rank);
    norms.shape.assign(weight.shape.size(), 1);
    norms.shape[axis] = weight.shape[axis];
  }
  if (required_type(magnitude) != norms || std::ranges::count(weight.shape, 0) != 0)
    unchecked("its {} does not hold the norms of its {}", magnitude, direction);
  return weight;
}

std::optional<TensorType> TorchModule::first_result() {
  if (integer("is_tensor") != 0) return std::nullopt;
  const auto first = child("0");
  if (first && !first->is_stock()) return std::nullopt;
  if (!first || first->class_name() != "_WeightNorm")
    unchecked("it would call one of torch's modules with tensors that the file chose");
  return normalized("original0", "original1", first->integer("dim"));
}

TensorType TorchModule::result() {
  if (!is_stock() || class_name() != "ParametrizationList")
    unchecked("its parametrization is not a ParametrizationList");
  const auto first = first_result();
  TensorType type = first ? *first : required_type("original");
  for (const auto& [name, member] : children_) {
    if (!(first && name == "0") && !TorchModule(member, depth_ + 1).keeps_type(type))
      unchecked("firkin cannot tell what its parametrization returns");
  }
  return type;
}

bool TorchModule::keeps_type(const TensorType& type) {
  const std::string_view name = class_name();
  // The caller's own is held to that by `register_parametrization`.
  if (!is_stock() || name == "_SpectralNorm" || name == "Identity") return true;
  if (name == "_Orthogonal" && type.shape.size() >= 2) {
    TensorType square = type;
    const auto rows = square.shape.end() - 2;
    rows[0] = rows[1] = std::max(rows[0], rows[1]);
    return type_of("base").value_or(square) == square;
  }
  return home_ == "torch.nn.modules.dropout" ||
         (home_ == "torch.nn.modules.activation" && name != "GLU" && name != "MultiheadAttention");
}

void TorchModule::check_weight_norms() {
  if (is_stock() && class_name() == "ParametrizationList") first_result();
  for (const auto& [name, hook] : computing_hooks_) {
    if (stock_home(hook).ends_with(".weight_norm")) computed_by(hook, std::string(name));
  }
}

}  // namespace firkin
