#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pickle/arrays.h"
#include "pickle/torch/tensors.h"

namespace firkin::pickle {
namespace {

using Args = std::vector<Form>;
using Numbers = std::vector<std::int64_t>;

/// The name of a constant such as `torch.float32`.
std::string constant(const Form& value) {
  if (!value.is(Kind::Global) || GlobalNode(value.graph(), value).module != "torch") unknown_form();
  return value.class_name();
}

const TorchDType& dtype_named(std::string_view name) {
  const TorchDType* dtype = find_torch_dtype(name);
  if (dtype == nullptr) unknown_form();
  return *dtype;
}

std::int64_t count_in(const Form& given, std::string_view what) {
  if (given.is(Kind::BigInt) || given.integer() < 0)
    invalid("a tensor's {} is negative or too large", what);
  return given.integer();
}

/// From a tuple or a `torch.Size`.
Numbers numbers_in(const Form& given, std::string_view what) {
  const bool is_size = given.draft().is_object(given, "torch", "Size");
  Numbers numbers;
  for (const Form& each : (is_size ? given.arguments(1, 1)[0] : given).items())
    numbers.push_back(count_in(each, what));
  return numbers;
}

NodeId add_sizes(const Form& given, std::string_view what) {
  return add_ints(given.draft(), numbers_in(given, what));
}

Numbers contiguous_strides(const Numbers& shape) {
  Numbers strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  return strides;
}

/// The arguments (storage, offset, shape, strides), which count elements.
struct View {
  View(const Args& args, const TorchDType* given_dtype)
      : storage(args[0]),
        shape(numbers_in(args[2], "shape")),
        strides(numbers_in(args[3], "stride")) {
    Draft& draft = storage.draft();
    if (!storage.is_adapted(kStorageAdapter)) unknown_form();
    offset = count_in(args[1], "offset");
    if (shape.size() != strides.size())
      invalid("a tensor has {} strides for {} dimensions", strides.size(), shape.size());
    const NodeId fields = storage.slot(ObjectNode::kKeywords);
    const auto own = draft.find(fields, "dtype");
    tensor.dtype =
        given_dtype ? given_dtype : &dtype_named(own ? storage.at(*own).text() : "uint8");
    tensor.device = draft.find(fields, "device").value_or(kNone);
    if (shape.size() > ArrayNode::kMaxDimensions ||
        !checked_byte_count(draft.graph(), add_ints(draft, shape), tensor.dtype->size)) {
      invalid("a tensor's shape is too large");
    }
  }

  Tensor strided() && {
    Draft& draft = storage.draft();
    const bool is_empty = std::ranges::count(shape, 0) != 0;
    tensor.data = is_empty ? add_empty(draft, *tensor.dtype, shape) : add_elements();
    // An array does not keep the strides that lead nowhere. They tell PyTorch the memory format.
    if (!shape.empty() && std::ranges::min(shape) <= 1 && strides != contiguous_strides(shape))
      tensor.details.emplace_back("strides", add_ints(draft, strides));
    return std::move(tensor);
  }

  /// For elements smaller than a byte.
  Tensor packed() && {
    if (offset != 0 || strides != contiguous_strides(shape)) unknown_form();
    tensor.data = storage.field("data");
    tensor.details.emplace_back("shape", add_ints(storage.draft(), shape));
    return std::move(tensor);
  }

  NodeId add_elements() const {
    const ArrayNode whole(storage.graph(), storage.field("data"));
    const std::int64_t size = tensor.dtype->size;
    const auto room = static_cast<std::int64_t>(whole.size() * whole.dtype().item_size()) / size;
    const auto reach = Strided{shape, strides, 1}.extent();
    if (!reach || offset > room || reach->end > room - offset) {
      invalid("a tensor of shape [{}], strides [{}] and offset {} lies outside its storage of {}",
              fmt::join(shape, ", "), fmt::join(strides, ", "), offset, room);
    }
    Strided layout{shape, contiguous_strides(shape), size};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      layout.strides[axis] = size * (shape[axis] > 1 ? strides : layout.strides)[axis];
    return add_view(storage.draft(), *tensor.dtype, whole.storage(),
                    static_cast<std::int64_t>(whole.offset()) + offset * size, layout);
  }

  Form storage;
  Numbers shape;
  Numbers strides;
  std::int64_t offset = 0;
  Tensor tensor;
};

/// A part of another tensor, which must be nothing but its elements.
Tensor plain(const Form& part) {
  Tensor tensor = Tensor::from(part);
  std::erase_if(tensor.details, [](const auto& field) { return field.first == "strides"; });
  if (!tensor.details.empty()) unknown_form();
  return tensor;
}

NodeId add_indices(const Args& parts, std::size_t first, std::size_t count) {
  std::vector<NodeId> arrays;
  for (const Form& part : std::span(parts).subspan(first, count))
    arrays.push_back(plain(part).data);
  return parts[0].draft().tuple(arrays);
}

/// (view..., requires_grad, hooks), then from version 3 a dtype, and then perhaps flags.
template <int kVersion>
Tensor dense(const Args& args) {
  const TorchDType* dtype = kVersion == 3 ? &dtype_named(constant(args[6])) : nullptr;
  Tensor tensor = View(args, dtype).strided();
  if (tensor.dtype->is_quantized()) invalid("a quantized tensor has no scale");
  if (kVersion == 1) return tensor;
  tensor.set_autograd(args[4], args[5]);
  if (args.size() == 4 + kVersion) return tensor;
  Attributes flags(args.back());
  for (const std::string_view name : {"conj", "neg"}) {
    if (flags.take_or(name, kFalse).integer() != 0) tensor.details.emplace_back(name, kTrue);
  }
  flags.expect_empty();
  return tensor;
}

/// Up to 1.3, those of the channels were in lists.
NodeId channel_numbers(const Form& given, bool integers) {
  if (!given.is_list()) return plain(given).data;
  Numbers whole;
  std::vector<double> real;
  for (const Form& each : given.items())
    integers ? whole.push_back(each.integer()) : real.push_back(each.number());
  return integers ? add_numbers(given.draft(), "<i8", whole)
                  : add_numbers(given.draft(), "<f8", real);
}

/// (view..., (scheme, scale, zero_point[, axis]), requires_grad, hooks)
Tensor quantized(const Args& args) {
  View view(args, nullptr);
  if (!view.tensor.dtype->is_quantized()) invalid("a quantized tensor's storage is not quantized");
  Tensor tensor =
      view.tensor.dtype->packed > 1 ? std::move(view).packed() : std::move(view).strided();
  const Args given = args[4].items(3, 4);
  const std::string scheme = constant(given[0]);
  Draft::Fields& details = tensor.details;
  if (scheme == "per_tensor_affine" && given.size() == 3) {
    details.emplace_back("scale", given[1].graph().add_float(given[1].number()));
    details.emplace_back("zero_point", given[2].add_int(given[2].integer()));
  } else if (scheme == "per_channel_affine" && given.size() == 4) {
    details.emplace_back("scale", channel_numbers(given[1], false));
    details.emplace_back("zero_point", channel_numbers(given[2], true));
    details.emplace_back("axis", given[3].add_int(given[3].integer()));
  } else {
    unknown_form();
  }
  tensor.set_autograd(args[5], args[6]);
  return tensor;
}

/// (layout, (indices, values, shape[, coalesced])) or (layout, (starts, indices, values, shape))
Tensor sparse(const Args& args) {
  const std::string layout = constant(args[0]);
  if (!is_word_of(layout, "sparse_coo sparse_csr sparse_csc sparse_bsr sparse_bsc")) unknown_form();
  const std::size_t count = layout == "sparse_coo" ? 1 : 2;
  const Args parts = args[1].items(count + 2, 4);
  Tensor tensor = plain(parts[count]);
  tensor.details = {{"layout", args[0].add_text(layout)},
                    {"shape", add_sizes(parts[count + 1], "shape")},
                    {"indices", add_indices(parts, 0, count)}};
  if (count == 2) return tensor;
  const Numbers values = args[0].at(tensor.data).shape();
  const bool is_told = parts.size() == 4 && !parts[3].is_none();
  const bool coalesced = is_told ? parts[3].integer() != 0 : values.empty() || values[0] < 2;
  tensor.details.emplace_back("coalesced", boolean(coalesced));
  return tensor;
}

/// (values, sizes, strides, offsets)
Tensor nested(const Args& args) {
  Tensor tensor = plain(args[0]);
  tensor.details = {{"layout", args[0].add_text("nested")}, {"indices", add_indices(args, 1, 3)}};
  return tensor;
}

/// (dtype, shape, strides, requires_grad)
Tensor meta(const Args& args) {
  return {kNone,
          &dtype_named(constant(args[0])),
          {{"shape", add_sizes(args[1], "shape")}, {"strides", add_sizes(args[2], "stride")}},
          args[0].add_text("meta"),
          args[3].integer() != 0};
}

/// (tensor or array, dtype, device, requires_grad), for a device whose storage is not memory.
Tensor moved(const Args& args) {
  const TorchDType& dtype = dtype_named(constant(args[1]));
  Tensor tensor{args[0], &dtype};
  if (!args[0].is(Kind::Array)) {
    tensor = Tensor::from(args[0]);
  } else if (ArrayNode(args[0].graph(), args[0]).dtype().code() != dtype.code) {
    unknown_form();
  }
  if (tensor.dtype != &dtype) unknown_form();
  tensor.device = device_name(args[2]);
  tensor.requires_grad = args[3].integer() != 0;
  return tensor;
}

/// (class, dtype, shape, strides, offset, layout, device, requires_grad)
Tensor wrapper(const Args& args) {
  if (args[4].integer() != 0 || constant(args[5]) != "strided") unknown_form();
  return {.dtype = &dtype_named(constant(args[1])),
          .details = {{"layout", args[0].add_text("wrapper")},
                      {"shape", add_sizes(args[2], "shape")},
                      {"strides", add_sizes(args[3], "stride")}},
          .device = device_name(args[6]),
          .requires_grad = args[7].integer() != 0,
          .type = args[0]};
}

struct Rebuilder {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  Tensor (*rebuild)(const Args&);
};

constexpr std::array kRebuilders{
    Rebuilder{"_rebuild_tensor", 4, 4, dense<1>},
    Rebuilder{"_rebuild_tensor_v2", 6, 7, dense<2>},
    Rebuilder{"_rebuild_tensor_v3", 7, 8, dense<3>},
    Rebuilder{"_rebuild_qtensor", 7, 7, quantized},
    Rebuilder{"_rebuild_sparse_tensor", 2, 2, sparse},
    Rebuilder{"_rebuild_sparse_csr_tensor", 2, 2, sparse},
    Rebuilder{"_rebuild_nested_tensor", 4, 4, nested},
    Rebuilder{"_rebuild_meta_tensor_no_storage", 4, 4, meta},
    Rebuilder{"_rebuild_device_tensor_from_cpu_tensor", 4, 4, moved},
    Rebuilder{"_rebuild_device_tensor_from_numpy", 4, 4, moved},
    Rebuilder{"_rebuild_xla_tensor", 4, 4, moved},
    Rebuilder{"_rebuild_mlc_tensor", 4, 4, moved},
    Rebuilder{"_rebuild_wrapper_subclass", 8, 8, wrapper},
};

}  // namespace

std::string_view tensor_rebuilders() {
  static const std::string names = [] {
    std::string all;
    for (const Rebuilder& each : kRebuilders) all.append(all.empty() ? "" : " ").append(each.name);
    return all;
  }();
  return names;
}

Tensor rebuild_tensor(const Form& function, const Form& arguments) {
  for (const Rebuilder& each : kRebuilders) {
    if (function.draft().is_global(function, "torch._utils", each.name))
      return each.rebuild(arguments.items(each.least, each.most));
  }
  unknown_form();
}

std::pair<NodeId, const TorchDType*> untyped_storage_in(Draft& draft, NodeId call) {
  constexpr std::string_view kMaker = "_rebuild_tensor_v3";
  if (!draft.is(call, Kind::Object)) return {};
  auto args = draft.args(call);
  // A subclass passes the function and its arguments to another.
  const bool is_passed = args.size() == 4 && draft.is_global(args[0], "torch._utils", kMaker);
  if (is_passed) args = draft.parts(args[2]);
  if (!is_passed && !draft.is_object(call, "torch._utils", kMaker)) return {};
  if (args.size() < 7 || !draft.is(args[6], Kind::Global)) return {};
  return {args[0], find_torch_dtype(GlobalNode(draft.graph(), args[6]).name)};
}

}  // namespace firkin::pickle
