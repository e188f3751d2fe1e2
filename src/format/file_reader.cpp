#include <algorithm>

#include "firkin/file.h"
#include "format/graph_coding.h"
#include "format/imported_file.h"
#include "format/section_reader.h"
#include "graph/byte_io.h"
#include "graph/value_limit.h"

namespace firkin {
namespace {

class StoredBuffer final : public Buffer {
 public:
  StoredBuffer(std::shared_ptr<SectionReader> reader, std::size_t section, std::uint64_t offset,
               std::uint64_t size)
      : Buffer(size), reader_(std::move(reader)), section_(section), offset_(offset) {}

  Memory memory() const override { return reader_->kept(section_).slice(offset_, size()); }
  std::size_t section() const { return section_; }

 private:
  std::shared_ptr<SectionReader> reader_;
  std::size_t section_;
  std::uint64_t offset_;
};

/// Buffers fill their sections in the order of the table, so no two can overlap.
std::vector<std::shared_ptr<Buffer>> read_buffer_table(
    std::span<const std::byte> bytes, const std::shared_ptr<SectionReader>& reader) {
  const auto& sections = reader->sections();
  ByteReader table(bytes, "the buffer table");
  std::vector<std::uint64_t> filled(sections.size());
  std::vector<std::shared_ptr<Buffer>> buffers;
  while (table.remaining() > 0) {
    if (buffers.size() == most_values(reader->limits())) throw_too_many_values(reader->limits());
    const std::uint64_t size = table.varint();
    if (size == 0) {
      static const auto empty = Buffer::over(Memory::allocate(0));
      buffers.push_back(empty);
      continue;
    }
    const std::uint64_t section = table.varint();
    if (section >= sections.size() || sections[section].kind != SectionKind::Data) {
      throw_malformed("a buffer is not in a data section");
    }
    const std::uint64_t offset = aligned(filled[section]);
    if (offset > sections[section].size() || size > sections[section].size() - offset) {
      throw_malformed("a buffer reaches outside its section");
    }
    filled[section] = offset + size;
    buffers.push_back(std::make_shared<StoredBuffer>(reader, section, offset, size));
  }
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (sections[i].kind == SectionKind::Data && filled[i] != sections[i].size()) {
      throw_malformed("a data section holds bytes that no buffer uses");
    }
  }
  return buffers;
}

}  // namespace

File::File(std::shared_ptr<Source> source, ReadOptions options) {
  options.limits.max_bytes = byte_budget(options.limits, source->size());
  if (ImportedFile::claims(*source)) {
    imported_ = std::make_shared<ImportedFile>(std::move(source), std::move(options));
  } else {
    sections_ = std::make_shared<SectionReader>(std::move(source), std::move(options));
    sections_->find(SectionKind::Metadata);  // So that a load refuses what an audit would.
  }
}

std::uint64_t File::size() const {
  return (imported_ ? imported_->source() : sections_->source()).size();
}

std::uint32_t File::format_version() const { return imported_ ? 0 : kFormatVersion; }

const Limits& File::limits() const { return imported_ ? imported_->limits() : sections_->limits(); }

std::string File::read_description() const {
  if (imported_) return imported_->contents().description;
  return std::string(as_text(sections_->read_once(sections_->find(SectionKind::Metadata)).bytes));
}

Graph File::read_graph() const {
  if (imported_) return imported_->contents().graph;
  const Memory memory = sections_->read_once(sections_->find(SectionKind::Graph));
  ByteReader section(memory.bytes, "the graph");
  const std::uint64_t table_size = section.varint();
  std::array<std::uint64_t, kStreamCount> sizes{};
  for (std::uint64_t& size : sizes) size = section.varint();

  const auto buffers = read_buffer_table(section.take(table_size), sections_);
  std::array<std::span<const std::byte>, kStreamCount> streams;
  for (std::size_t i = 0; i < kStreamCount; ++i) streams[i] = section.take(sizes[i]);
  section.expect_end();
  return decode_graph(streams, buffers, sections_->limits());
}

void File::fetch_buffers(const Graph& graph) const {
  if (imported_) return imported_->fetch_buffers(graph);
  if (std::ranges::count(sections_->sections(), SectionKind::Data, &Section::kind) == 0) return;
  const auto references = count_references(graph);
  std::vector<std::size_t> wanted;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (references[id] == 0 || !graph.in_buffer(id)) continue;
    if (const auto* stored = dynamic_cast<const StoredBuffer*>(graph.buffer(id).get())) {
      wanted.push_back(stored->section());
    }
  }
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  sections_->keep(wanted);
}

void File::check_unread() const {
  imported_ ? imported_->check_unread() : sections_->check_unread(false);
}

void File::verify() const { imported_ ? check_unread() : sections_->check_unread(true); }

}  // namespace firkin
