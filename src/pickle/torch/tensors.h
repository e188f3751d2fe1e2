#pragma once
#include <string_view>
#include <utility>
#include <vector>

#include "graph/strided.h"
#include "models/torch_tensor.h"
#include "pickle/libraries/form.h"

// What each of PyTorch's `_rebuild` functions would make from its arguments.

namespace firkin::pickle {

/// The fields of the tensor adapter, and the two parts of its state.
struct Tensor {
  NodeId data = kNone;
  const TorchDType* dtype = nullptr;
  /// The fields that only some kinds of tensor have.
  Draft::Fields details = {};
  NodeId device = kNone;
  bool requires_grad = false;
  NodeId hooks = kNone;
  /// The class, unless it is `torch.Tensor`.
  NodeId type = kNone;
  NodeId attributes = kNone;

  /// From an object that has been rewritten to a `torch.Tensor` with no state.
  static Tensor from(const Form& rewritten);
  /// Makes `object` this tensor.
  void store_in(const Form& object) const;
  /// Takes the last two arguments of most `_rebuild` functions.
  void set_autograd(const Form& wants_grad, const Form& backward_hooks);
};

/// The functions in `torch._utils` that `rebuild_tensor` knows, separated by spaces.
std::string_view tensor_rebuilders();
Tensor rebuild_tensor(const Form& function, const Form& arguments);

/// An Array over the Buffer node `buffer`, within which it must lie. `offset` is in bytes.
NodeId add_view(Draft& draft, const TorchDType& dtype, NodeId buffer, std::int64_t offset,
                const Strided& layout);
NodeId add_empty(Draft& draft, const TorchDType& dtype, const std::vector<std::int64_t>& shape);

/// If `call` makes a tensor over an untyped storage, that storage and the tensor's dtype.
std::pair<NodeId, const TorchDType*> untyped_storage_in(Draft& draft, NodeId call);

/// "cuda:0" from that string or from a `torch.device`. None for the CPU.
NodeId device_name(const Form& device);

}  // namespace firkin::pickle
