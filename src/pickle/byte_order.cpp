#include "pickle/byte_order.h"

#include <algorithm>

#include "pickle/dtypes.h"

namespace firkin::pickle {
namespace {

bool is_big_endian(const DTypeNode& dtype) {
  return dtype.code()[0] == '>' && !dtype.is_structured();
}

/// Swaps the value at `offset` in each element of `stride` bytes, and returns its new dtype.
NodeId swap_column(Draft& draft, NodeId dtype, std::span<std::byte> data, std::size_t offset,
                   std::size_t stride) {
  const DTypeNode type(draft.graph(), dtype);
  const std::size_t size = type.item_size();
  const std::size_t unit =
      type.letter() == 'U' ? sizeof(char32_t) : size / (type.letter() == 'c' ? 2 : 1);
  draft.budget().spend_bytes(data.size());
  for (std::size_t start = offset; start < data.size(); start += stride) {
    for (std::size_t at = 0; at < size; at += unit)
      std::ranges::reverse(data.subspan(start + at, unit));
  }
  return add_plain_dtype(draft, "<" + std::string(type.code().substr(1)));
}

}  // namespace

NodeId in_native_order(Draft& draft, NodeId array, bool structs_too) {
  Graph& graph = draft.graph();
  if (!draft.is(array, Kind::Array)) return array;
  const DTypeNode dtype = ArrayNode(graph, array).dtype();
  if (!is_big_endian(dtype) && !(structs_too && dtype.is_structured())) return array;
  auto fields = draft.parts(dtype.slot(DTypeNode::kFields));
  bool any = fields.empty() && !dtype.is_structured();
  for (std::size_t i = 1; i < fields.size(); i += 4) {
    const DTypeNode field(graph, fields[i]);
    const bool has_no_order = field.code()[0] == '|' && field.letter() != 'V';
    if (!is_big_endian(field) && !has_no_order) return array;
    any |= !has_no_order;
  }
  if (!any) return array;

  const Memory data =
      Memory::copy_of(graph.buffer(graph.child(array, ArrayNode::kStorage))->memory().bytes);
  for (std::size_t i = 1; i < fields.size(); i += 4) {
    if (!is_big_endian({graph, fields[i]})) continue;
    const auto offset = static_cast<std::size_t>(graph.integer(fields[i + 1]));
    fields[i] = swap_column(draft, fields[i], data.bytes, offset, dtype.item_size());
  }
  graph.set_child(array, ArrayNode::kDType,
                  fields.empty() ? swap_column(draft, dtype.id(), data.bytes, 0, dtype.item_size())
                                 : add_struct_dtype(draft, fields, dtype.item_size()));
  graph.set_child(array, ArrayNode::kStorage, graph.add_buffer(Kind::Buffer, Buffer::over(data)));
  return array;
}

}  // namespace firkin::pickle
