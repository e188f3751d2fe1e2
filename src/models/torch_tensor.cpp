#include "models/torch_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/dtype_check.h"
#include "graph/text.h"
#include "models/elements.h"

namespace firkin {
namespace {

// The floats that numpy lacks are opaque items, which the tensor codec takes for floats.
constexpr auto kDTypes = std::to_array<TorchDType>({
    {"bool", "|b1", 1, 1},           {"uint8", "|u1", 1, 1},
    {"uint16", "<u2", 2, 1},         {"uint32", "<u4", 4, 1},
    {"uint64", "<u8", 8, 1},         {"int8", "|i1", 1, 1},
    {"int16", "<i2", 2, 1},          {"int32", "<i4", 4, 1},
    {"int64", "<i8", 8, 1},          {"float16", "<f2", 2, 1},
    {"float32", "<f4", 4, 1},        {"float64", "<f8", 8, 1},
    {"complex32", "|V4", 4, 1},      {"complex64", "<c8", 8, 1},
    {"complex128", "<c16", 16, 1},   {"bfloat16", "|V2", 2, 1},
    {"float8_e4m3fn", "|V1", 1, 1},  {"float8_e4m3fnuz", "|V1", 1, 1},
    {"float8_e5m2", "|V1", 1, 1},    {"float8_e5m2fnuz", "|V1", 1, 1},
    {"float8_e8m0fnu", "|V1", 1, 1}, {"float4_e2m1fn_x2", "|V1", 1, 1},
    {"qint8", "|i1", 1, 1},          {"quint8", "|u1", 1, 1},
    {"qint32", "<i4", 4, 1},         {"quint4x2", "|u1", 1, 2},
    {"quint2x4", "|u1", 1, 4},       {"bits16", "|V2", 2, 1},
    {"bits8", "|V1", 1, 1},          {"bits1x8", "|V1", 1, 1},
    {"bits2x4", "|V1", 1, 1},        {"bits4x2", "|V1", 1, 1},
    {"int1", "|V1", 1, 1},           {"int2", "|V1", 1, 1},
    {"int3", "|V1", 1, 1},           {"int4", "|V1", 1, 1},
    {"int5", "|V1", 1, 1},           {"int6", "|V1", 1, 1},
    {"int7", "|V1", 1, 1},           {"uint1", "|V1", 1, 1},
    {"uint2", "|V1", 1, 1},          {"uint3", "|V1", 1, 1},
    {"uint4", "|V1", 1, 1},          {"uint5", "|V1", 1, 1},
    {"uint6", "|V1", 1, 1},          {"uint7", "|V1", 1, 1},
});

const TorchDType& dtype_of(const Value& holder) {
  const std::string_view name = holder["dtype"].text();
  const TorchDType* dtype = find_torch_dtype(name);
  if (dtype == nullptr) unchecked("firkin does not know its dtype, {}", quoted(name));
  return *dtype;
}

ArrayNode check_data(const Value& data, const TorchDType& dtype) {
  if (data.kind() != Kind::Array) data.unexpected("an array of numbers");
  const ArrayNode array(data.graph(), data.id());
  if (array.dtype().code() != dtype.code || array.dtype().is_structured())
    invalid("its data is {}, but its dtype is {}", array.dtype().name(), dtype.name);
  for (std::size_t axis = 0; axis < array.dimensions(); ++axis) {
    const std::int64_t stride = array.stride(axis);
    if (array.extent(axis) > 1 && (stride < 0 || stride % dtype.size != 0))
      invalid("its data has a stride of {} bytes", stride);
  }
  return array;
}

/// A tensor has a `shape` just when its data does not show it, and each kind has its own fields.
void expect_only(const Value& tensor, std::initializer_list<std::string_view> allowed) {
  for (const std::string_view field :
       {"shape", "strides", "conj", "neg", "indices", "coalesced", "scale", "zero_point", "axis"}) {
    if (tensor.find(field) && std::ranges::count(allowed, field) == 0)
      invalid("a tensor of its kind has no '{}'", field);
  }
}

void check_quantized(const Value& tensor, const TorchDType& dtype) {
  const auto shape = tensor_shape(tensor);
  if (dtype.packed == 1) {
    expect_only(tensor, {"strides", "scale", "zero_point", "axis"});
  } else {
    expect_only(tensor, {"shape", "scale", "zero_point", "axis"});
    // Each row starts at a new byte.
    std::int64_t bytes = shape.empty() ? 1 : (shape.back() - 1 + dtype.packed) / dtype.packed;
    for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) bytes *= shape[axis];
    tensor["data"].expect_shape({bytes});
    tensor.ledger().charge(static_cast<std::uint64_t>(bytes));
  }
  const Value scale = tensor["scale"];
  const Value zero_point = tensor["zero_point"];
  const auto axis = tensor.find("axis");
  if (scale.is_array() != axis.has_value() || zero_point.is_array() != axis.has_value())
    invalid("its scale and zero point do not match its kind of quantization");
  if (!axis) return;
  if (axis->integer() < 0 || axis->integer() >= std::ssize(shape))
    invalid("it is quantized along axis {} of {}", axis->integer(), shape.size());
  const std::int64_t channels = shape[static_cast<std::size_t>(axis->integer())];
  for (const Value& each : {scale, zero_point}) {
    each.expect_shape({channels});
    tensor.ledger().charge(8 * std::min<std::uint64_t>(channels, UINT64_MAX / 8));
  }
}

void check_strides(const Value& tensor) {
  const auto strides = tensor.find("strides");
  if (!strides) return;
  const std::size_t dimensions = tensor_shape(tensor).size();
  if (strides->item_count() != dimensions)
    invalid("it has {} strides for {} dimensions", strides->item_count(), dimensions);
}

}  // namespace

const TorchDType* find_torch_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDTypes, name, &TorchDType::name);
  return found == kDTypes.end() ? nullptr : found;
}

std::vector<std::int64_t> tensor_shape(const Value& tensor) {
  const auto given = tensor.find("shape");
  if (!given) return tensor["data"].shape();
  std::vector<std::int64_t> shape;
  for (const Value& extent : given->items()) shape.push_back(extent.integer());
  // Leaves room for the widest elements, so that no count of bytes can overflow.
  if (!checked_byte_count(tensor.graph(), given->id(), 2))
    invalid("its shape [{}] is negative or too large", fmt::join(shape, ", "));
  return shape;
}

std::optional<std::string> describe_tensor(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Object || !graph.is_text(ObjectNode(graph, id).via, kTensorAdapter))
    return std::nullopt;
  Ledger ledger(UINT64_MAX);
  const Value tensor(graph, id, ledger);
  try {
    const auto layout = tensor.find("layout");
    std::string text = layout ? printable(layout->text()) + " " : "";
    text += printable(tensor["dtype"].text());
    if (!layout || !layout->is_text("nested"))
      text += fmt::format(" [{}]", fmt::join(tensor_shape(tensor), ", "));
    if (const auto device = tensor.find("device")) text += " on " + printable(device->text());
    return text;
  } catch (const UncheckedModel&) {
    return std::nullopt;
  } catch (const InvalidModel&) {
    return std::nullopt;
  }
}

void check_tensor(const Value& tensor) {
  const TorchDType& dtype = dtype_of(tensor);
  const auto layout = tensor.find("layout");
  const auto device = tensor.find("device");
  const bool is_meta = device && device->text().starts_with("meta");
  if (layout && layout->is_text("wrapper")) unchecked("it wraps other tensors");
  if (is_meta != tensor["data"].is_none()) invalid("only a tensor on the meta device has no data");
  if ((is_meta || dtype.is_quantized()) && layout) invalid("such a tensor has no other layout");
  if (is_meta) {
    if (dtype.is_quantized()) invalid("a quantized tensor cannot be on the meta device");
    expect_only(tensor, {"shape", "strides", "conj", "neg"});
    return check_strides(tensor);
  }

  const ArrayNode data = check_data(tensor["data"], dtype);
  if (!layout) {
    check_strides(tensor);
    if (dtype.is_quantized()) return check_quantized(tensor, dtype);
    if (tensor.find("conj") && !dtype.is_complex()) invalid("it is conjugated, but not complex");
    return expect_only(tensor, {"strides", "conj", "neg"});
  }
  // These layouts may copy their values, even ones that repeat a single element.
  tensor.ledger().charge(data.size() * data.dtype().item_size());
  if (layout->is_text("mkldnn")) return expect_only(tensor, {});
  if (layout->is_text("nested")) {
    expect_only(tensor, {"indices"});
    return check_nested_tensor(tensor);
  }
  expect_only(tensor, {"shape", "indices", "coalesced"});
  check_sparse_tensor(tensor);
}

void check_tensor_storage(const Value& storage) {
  const TorchDType& dtype = storage.find("dtype") ? dtype_of(storage) : *find_torch_dtype("uint8");
  const ArrayNode data = check_data(storage["data"], dtype);
  if (data.dimensions() != 1 || !data.is_c_contiguous()) invalid("its data is not one run");
}

/// PyTorch checks each of the twister's two counters, but not that they agree.
void check_torch_generator(const Value& generator) {
  constexpr std::int64_t kStateSize = 5056;
  constexpr std::int64_t kWords = 624;
  constexpr std::int64_t kLeftAt = 8;
  constexpr std::int64_t kNextAt = 16;
  const Value state = generator["state"];
  // Other devices keep a few counters, which PyTorch does not index with.
  if (!generator["device"].text().starts_with("cpu") && state.size() <= kStateSize) return;
  if (state.size() != kStateSize) unchecked("firkin does not know the layout of its state");
  const Elements elements(state);
  const auto bytes = elements.as<std::uint8_t>("|u1");
  const auto number = [&](std::int64_t at, int size) {
    std::uint64_t value = 0;
    while (size-- > 0) value = value << 8 | bytes[at + size];
    return value;
  };
  const std::uint64_t left = number(kLeftAt, 4);
  const std::uint64_t next = number(kNextAt, 8);
  if (left < 1 || next > kWords || left + next > kWords + 1)
    invalid("it is at word {} of {} with {} left", next, kWords, left);
}

}  // namespace firkin
