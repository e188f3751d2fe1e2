#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/value.h"

// PyTorch's tensors, storages and generators, in the form that docs/format.md gives.

namespace firkin {

inline constexpr std::string_view kTensorAdapter = "torch_tensors.tensor";
inline constexpr std::string_view kStorageAdapter = "torch_tensors.storage";

struct TorchDType {
  std::string_view name;  ///< Without "torch.".
  std::string_view code;  ///< numpy's type string for the array that holds the elements.
  std::int64_t size;      ///< The bytes in one item of that array.
  std::int64_t packed;    ///< The elements in one such item.
  bool is_quantized() const { return name.starts_with('q'); }
  bool is_complex() const { return name.starts_with("complex"); }
};

/// Null for a name that firkin does not know.
const TorchDType* find_torch_dtype(std::string_view name);

/// The extents of a tensor of any layout but nested.
std::vector<std::int64_t> tensor_shape(const Value& tensor);

/// Such as "bfloat16 [3, 4] on cuda:0", if `id` is a tensor. Reads no array.
std::optional<std::string> describe_tensor(const Graph& graph, NodeId id);

// Each throws InvalidModel or UncheckedModel.
void check_tensor(const Value& tensor);
void check_sparse_tensor(const Value& tensor);
void check_nested_tensor(const Value& tensor);
void check_tensor_storage(const Value& storage);
void check_torch_generator(const Value& generator);

}  // namespace firkin
