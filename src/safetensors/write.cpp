#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/text.h"
#include "models/elements.h"
#include "models/weights.h"
#include "safetensors/safetensors.h"

namespace firkin::safetensors {
namespace {

using Json = nlohmann::json;

struct Entry {
  std::string name;
  Value array;
  const Type* type;
};

/// Null if the format has none for it.
const Type* type_of(const Weight& weight) {
  if (!weight.array) return nullptr;
  const auto* type = std::ranges::find(kTypes, weight.kind().name, &Type::number);
  const DTypeNode dtype = ArrayNode(weight.array->graph(), weight.array->id()).dtype();
  return type != kTypes.end() && dtype.code() == type->code ? type : nullptr;
}

std::string header_of(const std::vector<Entry>& entries,
                      const std::map<std::string, std::string>& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header["__metadata__"] = metadata;
  std::uint64_t filled = 0;
  for (const Entry& entry : entries) {
    if (header.contains(entry.name) || entry.name == "__metadata__") {
      throw Error(fmt::format("two weights would have the name {}. Rename one, or pass --only.",
                              firkin::quoted(entry.name)));
    }
    const std::uint64_t size = entry.array.size() * entry.type->size;
    entry.array.ledger().charge(size);
    header[entry.name] = {{"dtype", entry.type->name},
                          {"shape", entry.array.shape()},
                          {"data_offsets", {filled, filled + size}}};
    filled += size;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    throw Error("a weight's name is not valid Unicode, which safetensors needs. Rename it.");
  }
  if (text.size() > kLargestHeader) throw Error("it has more weights than safetensors can list.");
  // Spaces, and the widest elements first, leave every tensor aligned.
  return text.append(-text.size() % 8, ' ');
}

void write_elements(const Entry& entry, Sink& sink) {
  const Elements elements(entry.array);
  const auto size = static_cast<std::size_t>(entry.type->size);
  if (elements.size() == 0) return;
  if (elements.size() == 1 || elements.address(1) == elements.address(0) + size)
    return sink.write({elements.address(0), elements.size() * size});
  std::string packed;
  for (std::int64_t i = 0; i < elements.size(); ++i) {
    packed.append(as_text({elements.address(i), size}));
    if (packed.size() >= 1 << 20) sink.write(as_bytes(std::exchange(packed, {})));
  }
  sink.write(as_bytes(packed));
}

}  // namespace

WeightsWritten write(const Value& model, std::map<std::string, std::string> metadata, Sink& sink) {
  WeightsWritten written;
  std::vector<Entry> entries;
  bool is_torch = true;
  for (const Weight& weight : list_weights(model)) {
    const std::string name = weight.name.empty() ? "weights" : weight.name;
    if (const Type* type = type_of(weight)) {
      entries.push_back({name, *weight.array, type});
      is_torch = is_torch && !weight.element.empty();
    } else {
      written.left_out.push_back(printable(name));
    }
  }
  if (entries.empty())
    throw Error("it has no arrays of numbers, which are all that safetensors holds.");
  // Hugging Face's loaders look for this.
  if (is_torch) metadata.try_emplace("format", "pt");
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& it) { return it.type->size; });

  const std::string header = header_of(entries, metadata);
  const std::uint64_t size = header.size();
  sink.write(std::as_bytes(std::span(&size, 1)));
  sink.write(as_bytes(header));
  for (const Entry& entry : entries) write_elements(entry, sink);
  sink.commit();
  written.count = entries.size();
  return written;
}

}  // namespace firkin::safetensors
