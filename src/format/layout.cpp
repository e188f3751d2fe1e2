#include "format/layout.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "codec/claims.h"
#include "codec/tensor/tensor.h"
#include "format/graph_coding.h"
#include "graph/byte_io.h"
#include "graph/value_limit.h"

namespace firkin {
namespace {

/// Small enough to stay in cache from reading to checksum, large enough to compress well.
constexpr std::uint64_t kChunkSize = 1 << 20;
/// Smaller things than this share a chunk, where they compress better and cost one index entry.
constexpr std::uint64_t kWorthOwnChunk = 64 << 10;
/// Small arrays of one type get a chunk to themselves once they come to this many bytes.
constexpr std::uint64_t kWorthSorting = 4 << 10;
/// Fewer than the default of `max_bytes` has room for.
constexpr std::uint64_t kMostValuesForAByte = 1500;

using Layouts = std::unordered_map<NodeId, ElementLayout>;

/// What each unclaimed buffer holds, as far as that is worth telling the tensor codec.
Layouts find_layouts(const Graph& graph, const std::vector<NodeId>& unclaimed) {
  Layouts layouts;
  if (unclaimed.empty()) return layouts;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) != Kind::Array) continue;
    const ArrayNode array(graph, id);
    // Views of several types may share a buffer, and their order must not show in the file.
    ElementLayout& layout = layouts[array.storage()];
    layout = std::max(layout, element_layout(array.dtype()));
  }

  const auto is_small = [&](NodeId id) { return graph.buffer(id)->size() < kWorthOwnChunk; };
  std::map<ElementLayout, std::uint64_t> small_bytes;
  for (const NodeId id : unclaimed) {
    if (is_small(id)) small_bytes[layouts[id]] += graph.buffer(id)->size();
  }
  for (const NodeId id : unclaimed) {
    if (is_small(id) && small_bytes[layouts[id]] < kWorthSorting) layouts[id] = {};
  }
  return layouts;
}

void append(PlannedSection& section, std::string text) {
  auto owner = std::make_shared<std::string>(std::move(text));
  const auto bytes = std::as_writable_bytes(std::span(*owner));
  section.parts.push_back({Buffer::over({bytes, std::move(owner)}), section.size()});
}

void cut_evenly(PlannedSection& section, const Claim& claim) {
  section.pieces = claim.pieces;
  std::uint64_t end = 0;
  for (std::uint64_t left = (section.size() - 1) / claim.chunk_size + 1; left > 0; --left) {
    end += (section.size() - end) / left;
    section.cuts.push_back({end, claim.encoder});
  }
}

/// Adds the data sections to `sections`, and returns the table that says where each buffer is.
std::string place_buffers(const Graph& graph, const std::vector<NodeId>& buffers,
                          Compression compression, std::vector<PlannedSection>& sections) {
  const auto claims =
      compression == Compression::None ? std::vector<Claim>() : find_claims(graph, buffers);
  // A claim's section has the claim's own number.
  std::unordered_map<NodeId, std::size_t> claimed;
  for (const Claim& claim : claims) {
    for (const NodeId id : claim.buffers) claimed[id] = sections.size();
    sections.emplace_back();
  }
  std::vector<NodeId> unclaimed = buffers;
  std::erase_if(unclaimed, [&](NodeId id) { return claimed.contains(id); });
  Layouts layouts = compression == Compression::None ? Layouts() : find_layouts(graph, unclaimed);

  ByteWriter table;
  std::map<ElementLayout, std::size_t> shared;
  std::vector<ElementLayout> section_layouts(sections.size());
  for (const NodeId id : buffers) {
    const auto& buffer = graph.buffer(id);
    table.varint(buffer->size());
    if (buffer->size() == 0) continue;
    std::size_t section = sections.size();
    if (const auto claim = claimed.find(id); claim != claimed.end()) {
      section = claim->second;
    } else if (buffer->size() < kWorthOwnChunk) {
      const auto [open, first] = shared.try_emplace(layouts[id], section);
      if (!first && aligned(sections[open->second].size()) + buffer->size() > kChunkSize)
        open->second = section;
      section = open->second;
    }
    if (section == sections.size()) {
      sections.emplace_back();
      section_layouts.push_back(layouts[id]);
    }
    sections[section].parts.push_back({buffer, aligned(sections[section].size())});
    table.varint(section);
  }
  for (std::size_t i = 0; i < claims.size(); ++i) cut_evenly(sections[i], claims[i]);
  for (std::size_t i = claims.size(); i < sections.size(); ++i) {
    const ElementLayout layout = sections[i].layout = section_layouts[i];
    sections[i].cut(tensor_encoder(layout));
    if (sections[i].parts[0].buffer->size() < kWorthOwnChunk)
      sections[i].pieces.encoder_for = [layout](const auto&) { return tensor_encoder(layout); };
  }
  return table.release();
}

std::optional<EncodedChunk> leave_raw(std::span<const std::byte> input, Compression /*effort*/,
                                      Scratch& /*scratch*/) {
  return EncodedChunk{Codec::Raw, input};
}

PlannedSection graph_section(std::string table, EncodedGraph& encoded) {
  ByteWriter sizes;
  sizes.varint(table.size());
  for (const std::string& stream : encoded.streams) sizes.varint(stream.size());

  PlannedSection section{SectionKind::Graph, {}, {}};
  append(section, sizes.release());
  append(section, std::move(table));
  for (std::string& stream : encoded.streams) {
    const bool own_chunks = stream.size() >= kWorthOwnChunk;
    if (own_chunks) section.cut();
    // A reader lets in only so many values for each byte of a file, so a few are not compressed.
    if (&stream == &encoded.streams[kTags] && stream.size() > kValuesInAnyFile)
      section.cuts.push_back({section.size() + stream.size() / kMostValuesForAByte, leave_raw});
    append(section, std::move(stream));
    if (own_chunks) section.cut();
  }
  section.cut();
  return section;
}

PlannedSection text_section(SectionKind kind, std::string_view text) {
  PlannedSection section{kind, {}, {}};
  append(section, std::string(text));
  section.cut();
  return section;
}

}  // namespace

void PlannedSection::cut(const ChunkEncoder& encoder) {
  for (std::uint64_t end = cuts.empty() ? 0 : cuts.back().end; end < size();) {
    end = std::min(end + kChunkSize, size());
    cuts.push_back({end, encoder});
  }
}

void PlannedSection::read(std::uint64_t offset, std::span<std::byte> out) const {
  auto part = std::ranges::partition_point(
      parts, [offset](const Part& each) { return each.offset + each.buffer->size() <= offset; });
  while (!out.empty()) {
    std::size_t count = 0;
    if (offset < part->offset) {
      count = std::min(out.size(), part->offset - offset);
      std::ranges::fill(out.first(count), std::byte{0});
    } else {
      count = std::min(out.size(), part->offset + part->buffer->size() - offset);
      part->buffer->read(offset - part->offset, out.first(count));
      ++part;
    }
    offset += count;
    out = out.subspan(count);
  }
}

std::vector<PlannedSection> plan_file(const Graph& graph, std::string_view description,
                                      const WriteOptions& options) {
  EncodedGraph encoded = encode_graph(graph);
  std::vector<PlannedSection> sections;
  std::string table = place_buffers(graph, encoded.buffers, options.compression, sections);
  sections.push_back(graph_section(std::move(table), encoded));
  sections.push_back(text_section(SectionKind::Metadata, description));
  if (!options.sample.empty())
    sections.push_back(text_section(SectionKind::Sample, options.sample));
  return sections;
}

}  // namespace firkin
