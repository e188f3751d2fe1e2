#include "pickle/torch/storages.h"

#include <fmt/core.h>

#include <array>

#include "graph/text.h"
#include "pickle/arrays.h"
#include "pickle/byte_order.h"
#include "pickle/dtypes.h"
#include "pickle/torch/tensors.h"

namespace firkin::pickle {
namespace {

constexpr auto kClasses = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"BFloat16Storage", "bfloat16"},
    {"BoolStorage", "bool"},
    {"ByteStorage", "uint8"},
    {"CharStorage", "int8"},
    {"ComplexDoubleStorage", "complex128"},
    {"ComplexFloatStorage", "complex64"},
    {"DoubleStorage", "float64"},
    {"FloatStorage", "float32"},
    {"HalfStorage", "float16"},
    {"IntStorage", "int32"},
    {"LongStorage", "int64"},
    {"QInt32Storage", "qint32"},
    {"QInt8Storage", "qint8"},
    {"QUInt2x4Storage", "quint2x4"},
    {"QUInt4x2Storage", "quint4x2"},
    {"QUInt8Storage", "quint8"},
    {"ShortStorage", "int16"},
});

[[noreturn]] void throw_malformed_id() { throw_bad_pickle("its record of a storage is malformed"); }

/// Null for an untyped storage.
const TorchDType* dtype_of_class(const Draft& draft, NodeId type) {
  if (!draft.is(type, Kind::Global)) throw_malformed_id();
  if (draft.is_global(type, "torch.storage", "UntypedStorage")) return nullptr;
  const GlobalNode global(draft.graph(), type);
  for (const auto& [name, dtype] : kClasses) {
    if (global.name == name && (global.module == "torch" || global.module == "torch.cuda"))
      return find_torch_dtype(dtype);
  }
  throw IncompatibleError(fmt::format(
      "the file has a storage of type {}, which this firkin does not know. Upgrade firkin.",
      quoted(global.dotted())));
}

std::int64_t count_in(const Draft& draft, NodeId id, std::int64_t most) {
  if (!draft.is(id, Kind::Int)) throw_malformed_id();
  const std::int64_t count = draft.graph().integer(id);
  if (count < 0 || count > most) throw_bad_pickle("a storage's size is negative or too large");
  return count;
}

/// The width of the numbers that an element is made of.
std::int64_t number_size(const TorchDType& dtype) {
  return dtype.is_complex() ? dtype.size / 2 : dtype.size;
}

}  // namespace

std::string_view storage_class_names() {
  static const std::string names = [] {
    std::string all;
    for (const auto& each : kClasses) all.append(all.empty() ? "" : " ").append(each.first);
    return all;
  }();
  return names;
}

NodeId Storages::resolve(NodeId persistent_id) {
  const auto parts = draft_.parts(draft_.is(persistent_id, Kind::Tuple) ? persistent_id : kNone);
  if (parts.size() >= 5 && parts.size() <= 6 && draft_.graph().is_text(parts[0], "storage"))
    return add_storage(parts);
  // With the class come its file and its source, which torch only compares with the installed one.
  if (parts.size() == 4 && draft_.graph().is_text(parts[0], "module")) return parts[1];
  throw_bad_pickle("it has a persistent id that torch.save does not write");
}

/// ("storage", class, key, location, count), and in the legacy layout None or (key, offset, count).
NodeId Storages::add_storage(const std::vector<NodeId>& parts) {
  const TorchDType* dtype = dtype_of_class(draft_, parts[1]);
  const auto key = draft_.text(parts[2]);
  if (!key || key->size() >= Graph::kLongText || !draft_.is(parts[3], Kind::Str))
    throw_malformed_id();
  const std::int64_t item_size = dtype != nullptr ? dtype->size : 1;
  const std::int64_t count = count_in(draft_, parts[4], INT64_MAX / item_size);
  const auto size = static_cast<std::uint64_t>(count * item_size);
  Block& block = blocks_.try_emplace(std::string(*key), Block{dtype, size}).first->second;
  if (block.size != size)
    throw_bad_pickle(fmt::format("it gives storage {} two sizes", quoted(*key)));

  Storage storage{&block, dtype, parts[3], 0, count};
  if (parts.size() == 6 && parts[5] != kNone) {
    const auto view = draft_.parts(parts[5]);
    if (!draft_.is(parts[5], Kind::Tuple) || view.size() != 3) throw_malformed_id();
    storage.offset = count_in(draft_, view[1], count);
    storage.count = count_in(draft_, view[2], count - storage.offset);
  }
  const auto [found, added] = known_.try_emplace({&block, dtype, storage.offset, storage.count});
  if (added) {
    const char* type = dtype != nullptr ? "TypedStorage" : "UntypedStorage";
    found->second = draft_.adapted(draft_.global("torch.storage", type), kStorageAdapter, {});
    storages_.emplace(found->second, storage);
  }
  return found->second;
}

void Storages::swap_byte_order(const std::vector<NodeId>& calls) {
  std::map<Block*, std::int64_t> widths;
  const auto note = [&](Block* block, const TorchDType* dtype) {
    if (dtype == nullptr || block->size == 0) return;
    const std::int64_t width = widths.try_emplace(block, number_size(*dtype)).first->second;
    if (width == number_size(*dtype) && block->size % width == 0) return;
    throw IncompatibleError(
        "the file is big-endian, and views one storage as types of different sizes. Clone those "
        "tensors on the machine that saved them, and save them again.");
  };
  for (const auto& [id, storage] : storages_) note(storage.block, storage.dtype);
  for (const NodeId call : calls) {
    const auto [storage, dtype] = untyped_storage_in(draft_, call);
    if (const auto found = storages_.find(storage); found != storages_.end())
      note(found->second.block, dtype);
  }
  Graph& graph = draft_.graph();
  for (const auto& [block, width] : widths) {
    if (width == 1) continue;
    const NodeId count = graph.add_int(static_cast<std::int64_t>(block->size) / width);
    const ArrayHead head(draft_, add_plain_dtype(draft_, fmt::format(">u{}", width)),
                         draft_.tuple({count}));
    const NodeId numbers = add_raw_array(draft_, head, graph.buffer(block->buffer));
    block->buffer = graph.child(in_native_order(draft_, numbers, false), ArrayNode::kStorage);
  }
}

void Storages::finish() {
  Graph& graph = draft_.graph();
  for (const auto& [key, block] : blocks_) {
    if (block.buffer == kNone)
      throw_bad_pickle(fmt::format("the file lacks the bytes of storage {}", quoted(key)));
  }
  for (const auto& [id, storage] : storages_) {
    const TorchDType& dtype =
        storage.dtype != nullptr ? *storage.dtype : *find_torch_dtype("uint8");
    const NodeId data = add_view(draft_, dtype, storage.block->buffer, storage.offset * dtype.size,
                                 {{storage.count}, {dtype.size}, dtype.size});
    Draft::Fields fields{{"data", data}};
    if (storage.dtype != nullptr) fields.emplace_back("dtype", graph.add_str(dtype.name));
    if (!graph.is_text(storage.location, "cpu")) fields.emplace_back("device", storage.location);
    const ObjectNode object(graph, id);
    if (object.state != kNone || object.items != kNone || object.entries != kNone)
      throw_bad_pickle("it changes a storage, as no writer does");
    draft_.adapt(id, object.callee, kStorageAdapter, fields);
  }
}

}  // namespace firkin::pickle
