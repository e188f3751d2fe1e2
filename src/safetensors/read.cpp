#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/byte_io.h"
#include "graph/file_range.h"
#include "graph/text.h"
#include "graph/well_formed.h"
#include "safetensors/safetensors.h"

namespace firkin::safetensors {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse(const std::string& why) {
  throw CorruptFileError(fmt::format(
      "the safetensors file is damaged or cut short: {}. Copy or download it again.", why));
}

struct Tensor {
  std::string name;
  const Type* type;
  std::vector<std::int64_t> shape;
  std::uint64_t begin, end;
};

/// Of the characters outside strings.
std::size_t count_marks(std::string_view text, std::string_view marks) {
  std::size_t count = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && marks.find(text[i]) != std::string_view::npos) {
      ++count;
    }
  }
  return count;
}

Json read_header(const Source& source, std::uint64_t size, const Limits& limits) {
  if (size > source.size() - sizeof size) refuse("its header is longer than the file");
  std::string text(size, '\0');
  source.read(sizeof size, std::as_writable_bytes(std::span(text)));
  if (count_marks(text, ",[{") > limits.max_nodes)
    throw_over_limit("the model has too many values", "max_nodes", limits.max_nodes);
  Json header = Json::parse(text, nullptr, false);
  if (!header.is_object() || text.find('\0') != std::string::npos) refuse("its header is not JSON");
  // The parser lets the last of two equal keys win, where another reader may take the first.
  std::size_t keys = header.size();
  for (const Json& each : header) keys += each.is_object() ? each.size() : 0;
  if (keys != count_marks(text, ":")) refuse("its header has a name twice, or is nested");
  return header;
}

std::vector<std::int64_t> counts_in(const Json& entry, const char* key, const std::string& name) {
  const auto is_count = [](const Json& each) {
    return each.is_number_unsigned() && each.get<std::uint64_t>() <= INT64_MAX;
  };
  if (!entry.contains(key) || !entry[key].is_array() ||
      entry[key].size() > ArrayNode::kMaxDimensions || !std::ranges::all_of(entry[key], is_count))
    refuse(fmt::format("{} has no proper {}", firkin::quoted(name), key));
  return entry[key];
}

Tensor tensor_in(const std::string& name, const Json& entry) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string())
    refuse(firkin::quoted(name) + " has no dtype");
  const std::string dtype = entry["dtype"];
  const auto* type = std::ranges::find(kTypes, dtype, &Type::name);
  if (type == kTypes.end()) {
    throw IncompatibleError(fmt::format(
        "{} has the type {}, which numpy has no form for. Read it with the safetensors package.",
        firkin::quoted(name), firkin::quoted(dtype)));
  }
  const std::vector<std::int64_t> shape = counts_in(entry, "shape", name),
                                  range = counts_in(entry, "data_offsets", name);
  std::int64_t bytes = type->size;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes))
      refuse(firkin::quoted(name) + " has an impossible shape");
  }
  if (std::ranges::count(shape, 0) != 0) bytes = 0;
  if (range.size() != 2 || range[1] - range[0] != bytes)
    refuse(firkin::quoted(name) + " does not have the bytes that its shape calls for");
  return {name, type, shape, std::uint64_t(range[0]), std::uint64_t(range[1])};
}

NodeId add_counts(Graph& graph, const std::vector<std::int64_t>& counts) {
  std::vector<NodeId> items;
  items.reserve(counts.size());
  for (const std::int64_t count : counts) items.push_back(graph.add_int(count));
  return graph.add_node(Kind::Tuple, items);
}

NodeId add_dtype(Graph& graph, const Type& type) {
  NodeId options = kNone;
  if (type.code[1] == 'V') {
    const NodeId scalar =
        graph.add_node(Kind::Global, {graph.add_str("ml_dtypes"), graph.add_str(type.number)});
    options = graph.add_node(Kind::Tuple, {graph.add_str("type"), scalar});
  }
  return graph.add_node(Kind::DType, {graph.add_str(type.code), graph.add_int(type.size), kNone,
                                      kNone, kNone, options});
}

NodeId add_array(Graph& graph, const Tensor& tensor, NodeId dtype, std::shared_ptr<Buffer> data) {
  std::vector<std::int64_t> strides(tensor.shape.size());
  std::int64_t stride = tensor.type->size;
  for (std::size_t axis = strides.size(); axis-- > 0;)
    strides[axis] = std::exchange(stride, stride * std::max<std::int64_t>(tensor.shape[axis], 1));
  return graph.add_node(Kind::Array,
                        {dtype, add_counts(graph, tensor.shape), add_counts(graph, strides),
                         graph.add_int(0), graph.add_buffer(Kind::Buffer, std::move(data))});
}

Json metadata_in(Json& header) {
  Json metadata = Json::object();
  if (const auto found = header.find("__metadata__"); found != header.end()) {
    const auto is_text = [](const Json& each) { return each.is_string(); };
    if (!found->is_null() && !(found->is_object() && std::ranges::all_of(*found, is_text)))
      refuse("its metadata is not text");
    if (found->is_object()) metadata = std::move(*found);
    header.erase(found);
  }
  return metadata;
}

}  // namespace

bool starts_like_one(std::string_view start) {
  return start.size() >= kTellingBytes && start[8] == '{' &&
         std::string_view("\"} \t\r\n").find(start[9]) != std::string_view::npos &&
         load<std::uint64_t>(as_bytes(start).data()) <= kLargestHeader;
}

std::pair<Graph, std::string> read(const std::shared_ptr<Source>& source,
                                   const ReadOptions& options) {
  const Limits& limits = options.limits;
  if (source->size() > limits.max_bytes)
    throw_over_limit("the model is too large", "max_bytes", limits.max_bytes);
  std::uint64_t header_size = 0;
  source->read(0, std::as_writable_bytes(std::span(&header_size, 1)));
  Json header = read_header(*source, header_size, limits);
  const Json description{
      {"environment", {{"source", "safetensors file"}, {"packages", Json::object()}}},
      {"metadata", metadata_in(header)}};
  std::vector<Tensor> tensors;
  for (const auto& each : header.items()) tensors.push_back(tensor_in(each.key(), each.value()));
  std::ranges::stable_sort(tensors, {}, [](auto& it) { return std::pair(it.begin, it.end); });

  const std::uint64_t start = sizeof header_size + header_size;
  std::uint64_t filled = 0;
  for (const Tensor& tensor : tensors) {
    if (std::exchange(filled, tensor.end) != tensor.begin)
      refuse(firkin::quoted(tensor.name) + " does not start where the tensor before it ends");
  }
  if (filled != source->size() - start)
    refuse(fmt::format("its tensors take {} bytes, but it has {}", filled, source->size() - start));

  const auto mapping = options.map ? source->map() : std::nullopt;
  Graph graph;
  std::map<const Type*, NodeId> dtypes;
  std::vector<NodeId> entries;
  for (const Tensor& tensor : tensors) {
    const std::uint64_t offset = start + tensor.begin, size = tensor.end - tensor.begin;
    if (!dtypes.contains(tensor.type)) dtypes[tensor.type] = add_dtype(graph, *tensor.type);
    entries.push_back(graph.add_str(tensor.name));
    entries.push_back(add_array(graph, tensor, dtypes[tensor.type],
                                mapping && offset % tensor.type->size == 0
                                    ? Buffer::over(mapping->slice(offset, size))
                                    : std::make_shared<FileRange>(source, offset, size)));
  }
  graph.set_root(graph.add_node(Kind::Dict, entries));
  check_well_formed(graph);
  return {std::move(graph), description.dump()};
}

}  // namespace firkin::safetensors
