#include "firkin/convert.h"

#include <algorithm>

#include "firkin/error.h"
#include "firkin/nodes.h"
#include "firkin/select.h"
#include "format/description.h"
#include "graph/uncovered.h"
#include "models/budget.h"
#include "safetensors/safetensors.h"

namespace firkin {
namespace {

/// Sets the bytes of `mask` that some field of the dtype covers. Fields may overlap without end, so
/// it gives up once `effort` is spent.
void mark_fields(const Graph& graph, const DTypeNode& dtype, std::span<std::byte> mask,
                 std::int64_t& effort) {
  effort -= std::ssize(mask) + std::ssize(graph.children(dtype.slot(DTypeNode::kFields)));
  if (effort < 0) return;
  if (const NodeId base = dtype.slot(DTypeNode::kBase); base != kNone) {
    const DTypeNode item(graph, base);
    for (std::size_t at = 0; at < mask.size(); at += item.item_size()) {
      mark_fields(graph, item, mask.subspan(at, item.item_size()), effort);
    }
  } else if (dtype.is_structured() && dtype.letter() == 'V') {
    for (const DTypeNode::Field& field : dtype.fields()) {
      const DTypeNode type(graph, field.dtype);
      mark_fields(graph, type, mask.subspan(field.offset, type.item_size()), effort);
    }
  } else {
    std::ranges::fill(mask, std::byte{0xff});
  }
}

/// A pickled struct's padding is whatever was in the writer's memory, which is not ours to pass on
/// and does not compress. Each such array fills a buffer of its own.
void zero_padding(Graph& graph, NodeId id) {
  constexpr std::int64_t kEffortPerByte = 64;
  const ArrayNode array(graph, id);
  const std::size_t item_size = array.dtype().item_size();
  if (!array.dtype().is_structured() || array.size() == 0) return;
  std::vector<std::byte> mask(item_size);
  std::int64_t effort = kEffortPerByte * std::ssize(mask);
  mark_fields(graph, array.dtype(), mask, effort);
  if (effort < 0 || std::ranges::count(mask, std::byte{0}) == 0) return;

  const Buffer& buffer = *graph.buffer(array.storage());
  const Memory clean = Memory::allocate(buffer.size());
  buffer.read(0, clean.bytes);
  for (std::size_t at = 0; at + item_size <= clean.bytes.size(); at += item_size) {
    for (std::size_t i = 0; i < item_size; ++i) clean.bytes[at + i] &= mask[i];
  }
  graph.set_child(id, ArrayNode::kStorage, graph.add_buffer(Kind::Buffer, Buffer::over(clean)));
}

}  // namespace

Graph converted_graph(const File& file) {
  if (file.format_version() != 0) throw Error("it is a firkin file already.");
  Graph graph = file.read_graph();
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) == Kind::Array) zero_padding(graph, id);
  }
  drop_uncovered_bytes(graph);
  return graph;
}

void convert(const File& file, Sink& sink, const WriteOptions& options) {
  const Graph graph = converted_graph(file);
  write_file(graph, file.read_description(), sink, options);
}

WeightsWritten write_safetensors(const File& file, Sink& sink, std::string_view only) {
  Graph graph = file.read_graph();
  graph.set_root(select(graph, only));
  file.fetch_buffers(graph);
  Ledger ledger(add_arrays_to(ledger_budget(file.limits()), graph));
  const auto metadata = parse_description(file.read_description())["metadata"];
  std::map<std::string, std::string> texts;
  for (const auto& each : metadata.items())
    texts[each.key()] =
        each.value().is_string() ? each.value().get<std::string>() : each.value().dump();
  return safetensors::write({graph, graph.root(), ledger}, std::move(texts), sink);
}

}  // namespace firkin
