#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/value.h"

namespace firkin {

/// The keys and values, in turn, of a dict, an OrderedDict or a defaultdict.
std::vector<Value> mapping_entries(const Value& mapping);

bool is_torch_tensor(const Value& value);

/// What torch's unchecked kernels take for granted of a dense tensor.
struct TensorType {
  /// Throws UncheckedModel unless `tensor` is dense.
  static TensorType of(const Value& tensor);
  bool operator==(const TensorType&) const = default;

  std::vector<std::int64_t> shape;
  std::string_view dtype;
};

/// A `torch.nn.Module` as its `forward` will see it. There one name may stand for an attribute, a
/// parameter, a buffer, or what a hook or a parametrization computes, so each of those counts.
/// Whatever cannot be worked out throws UncheckedModel.
class TorchModule {
 public:
  explicit TorchModule(const Value& module, int depth = 0);

  /// Whether its class is one of torch.nn's own.
  bool is_stock() const { return !home_.empty(); }
  std::string_view class_name() const { return object_.class_name(); }
  /// The tensors that it holds itself.
  std::vector<Value> tensors() const;
  /// The hooks in a table such as "_forward_hooks".
  std::vector<Value> hooks(std::string_view table) const;

  /// An attribute that nothing can replace.
  std::optional<Value> setting(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  /// The one type that every tensor of this name has, if there is any.
  std::optional<TensorType> type_of(const std::string& name);
  std::optional<TorchModule> child(std::string_view name) const;

  /// Checks the operands of each weight normalization that it applies.
  void check_weight_norms();

 private:
  TensorType required_type(const std::string& name);
  TensorType computed_by(const Value& hook, const std::string& name);
  TensorType normalized(const std::string& magnitude, const std::string& direction,
                        std::int64_t dim);
  /// What a ParametrizationList returns, and what its first member is given or makes of that.
  TensorType result();
  std::optional<TensorType> first_result();
  bool keeps_type(const TensorType& type);
  std::optional<TorchModule> parametrization(std::string_view name) const;

  Value object_;
  int depth_;
  std::string_view home_;
  std::multimap<std::string_view, Value> held_;
  std::multimap<std::string_view, Value> children_;
  std::multimap<std::string_view, Value> computing_hooks_;
  std::map<std::string, std::optional<TensorType>> types_;
};

}  // namespace firkin
