#include "pickle/arrays.h"

#include <algorithm>
#include <numeric>

#include "graph/byte_io.h"
#include "graph/strided.h"
#include "graph/text.h"
#include "pickle/dtypes.h"
#include "pickle/literals.h"
#include "pickle/records.h"

namespace firkin::pickle {
namespace {

bool is_python2_strings(const Draft& draft, const DTypeNode& dtype) {
  return dtype.letter() == 'S' && draft.is_python2_str(dtype.slot(DTypeNode::kCode));
}

/// An array of Python 2's `str` held its labels and words, so it is text unless it cannot be.
/// Changes `dtype` and returns the new bytes.
std::optional<Memory> as_unicode(Draft& draft, NodeId& dtype, std::string_view bytes) {
  const std::size_t width = DTypeNode(draft.graph(), dtype).item_size();
  draft.budget().spend_bytes(bytes.size() * sizeof(char32_t));
  Memory wide = Memory::zeroed(bytes.size() * sizeof(char32_t));
  for (std::size_t start = 0; start < bytes.size(); start += width) {
    std::string_view item = bytes.substr(start, width);
    item = item.substr(0, item.find_last_not_of('\0') + 1);
    if (!is_utf8(item) || item.find('\0') != std::string_view::npos) return std::nullopt;
    const std::u32string text = to_utf32(item);
    std::ranges::copy(std::as_bytes(std::span(text)),
                      wide.bytes.subspan(start * sizeof(char32_t)).begin());
  }
  dtype = add_plain_dtype(draft, "<U" + std::to_string(width));
  return wide;
}

}  // namespace

NodeId add_ints(Draft& draft, const std::vector<std::int64_t>& numbers) {
  std::vector<NodeId> ids;
  ids.reserve(numbers.size());
  for (const std::int64_t number : numbers) ids.push_back(draft.graph().add_int(number));
  return draft.tuple(ids);
}

ArrayHead::ArrayHead(Draft& draft, NodeId type, NodeId extents, bool fortran)
    : dtype(type), shape(extents) {
  const Graph& graph = draft.graph();
  if (!draft.is(dtype, Kind::DType) || graph.child(dtype, DTypeNode::kBase) != kNone) {
    throw_bad_pickle("an array has no dtype");
  }
  const DTypeNode node(graph, dtype);
  const auto size = checked_byte_count(graph, shape, node.item_size());
  if (!size) throw_bad_pickle("an array's shape is negative, too large or not a tuple of integers");
  bytes = *size;
  holds_objects = node.has(DTypeNode::kHoldsObjects);
  for (const NodeId extent : graph.children(shape))
    count *= static_cast<std::uint64_t>(graph.integer(extent));
  axes.resize(graph.children(shape).size());
  std::iota(axes.begin(), axes.end(), 0);
  if (fortran) std::ranges::reverse(axes);
}

NodeId add_array(Draft& draft, const ArrayHead& head, std::shared_ptr<Buffer> data) {
  if (data->size() == head.bytes && is_python2_strings(draft, {draft.graph(), head.dtype})) {
    NodeId dtype = head.dtype;
    if (auto wide = as_unicode(draft, dtype, as_text(data->stable_memory().bytes))) {
      ArrayHead text(draft, dtype, head.shape);
      text.axes = head.axes;
      return add_raw_array(draft, text, Buffer::over(std::move(*wide)));
    }
  }
  return add_raw_array(draft, head, std::move(data));
}

NodeId add_raw_array(Draft& draft, const ArrayHead& head, std::shared_ptr<Buffer> data) {
  if (head.holds_objects) throw_bad_pickle("raw bytes stand in for an array's objects");
  if (data->size() != head.bytes) throw_bad_pickle("an array's bytes do not fit its shape");
  Graph& graph = draft.graph();
  const NodeId dtype = head.dtype;
  Strided layout{{},
                 std::vector<std::int64_t>(head.axes.size()),
                 static_cast<std::int64_t>(DTypeNode(graph, dtype).item_size())};
  for (const NodeId extent : graph.children(head.shape))
    layout.shape.push_back(graph.integer(extent));
  std::int64_t stride = layout.item_size;
  for (auto axis = head.axes.rbegin(); axis != head.axes.rend(); ++axis) {
    layout.strides[*axis] = stride;
    stride *= std::max<std::int64_t>(layout.shape[*axis], 1);
  }
  return graph.add_node(
      Kind::Array,
      {dtype, add_ints(draft, layout.shape), add_ints(draft, layout.packed_strides()),
       graph.add_int(0), graph.add_buffer(Kind::Buffer, std::move(data))},
      head.read_only ? ArrayNode::kReadOnly : 0);
}

NodeId add_array(Draft& draft, std::string_view code, const std::vector<std::int64_t>& shape,
                 std::string_view bytes) {
  draft.budget().spend_bytes(bytes.size());
  auto data = Buffer::over(Memory::copy_of(as_bytes(bytes)));
  const NodeId dtype = add_plain_dtype(draft, code);
  return add_array(draft, {draft, dtype, add_ints(draft, shape)}, std::move(data));
}

NodeId add_array_of(Draft& draft, const ArrayHead& head, const std::vector<NodeId>& items) {
  if (!head.holds_objects || items.size() != head.count)
    throw_bad_pickle("an array's items do not fill its shape");
  Graph& graph = draft.graph();
  std::vector<NodeId> children{head.dtype, draft.tuple(draft.parts(head.shape))};
  const auto held =
      DTypeNode(graph, head.dtype).is_structured() ? add_columns(draft, head, items) : items;
  children.insert(children.end(), held.begin(), held.end());
  const bool fortran = !std::ranges::is_sorted(head.axes);
  return graph.add_node(Kind::ObjectArray, children, fortran ? ArrayNode::kFortran : 0);
}

NodeId add_pickled_array(Draft& draft, const ArrayHead& head, NodeId data) {
  if (head.holds_objects && draft.is(data, Kind::List))
    return add_array_of(draft, head, draft.parts(data));
  if (!draft.is(data, Kind::Bytes) && !draft.is(data, Kind::ByteArray) &&
      !draft.is_python2_str(data)) {
    throw_bad_pickle("an array's data is not bytes");
  }
  return add_array(draft, head, draft.take_buffer(data));
}

NodeId add_scalar(Draft& draft, NodeId dtype, std::string bytes) {
  draft.budget().spend_bytes(bytes.size());
  const ArrayHead head(draft, dtype, draft.tuple({}));
  if (head.holds_objects) throw_bad_pickle("raw bytes stand in for an object");
  // numpy gives an empty string one character's worth of bytes.
  if (head.bytes == 0) bytes.clear();
  if (bytes.size() != head.bytes) throw_bad_pickle("a scalar's bytes do not fit its dtype");
  Graph& graph = draft.graph();
  if (is_python2_strings(draft, {graph, dtype})) {
    if (const auto wide = as_unicode(draft, dtype, bytes)) bytes = as_text(wide->bytes);
  }
  return graph.add_node(Kind::Scalar, {dtype, graph.add_text(Kind::Bytes, bytes)});
}

NodeId view_as(Draft& draft, NodeId array, NodeId type) {
  // A copy of a mapped array has no file behind it.
  if (draft.is_global(type, "numpy", "ndarray") || draft.is_global(type, "numpy", "memmap"))
    return array;
  return draft.object(How::View, type, {array});
}

}  // namespace firkin::pickle
