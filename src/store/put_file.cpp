#include <algorithm>

#include "firkin/convert.h"
#include "store/metadata.h"
#include "store/put.h"

namespace firkin::stores {
namespace {

class SourceBuffer final : public Buffer {
 public:
  explicit SourceBuffer(std::shared_ptr<Source> source)
      : Buffer(source->size()), source_(std::move(source)) {}

  Memory memory() const override {
    Memory whole = Memory::allocate(size());
    read(0, whole.bytes);
    return whole;
  }
  void read(std::size_t offset, std::span<std::byte> out) const override {
    source_->read(offset, out);
  }

 private:
  std::shared_ptr<Source> source_;
};

/// Cut where its own chunks are, so that files share those and each is read in one piece.
PlannedSection bytes_of(const std::shared_ptr<Source>& source, const std::vector<Section>& index) {
  constexpr std::uint64_t kLargestCut = 16 << 20;
  PlannedSection bytes{SectionKind::Data, {{std::make_shared<SourceBuffer>(source), 0}}, {}};
  std::uint64_t end = 0;
  const auto cut_at = [&](std::uint64_t offset) {
    while (end < offset) bytes.cuts.push_back({end = std::min(offset, end + kLargestCut), {}});
  };
  for (const Section& section : index) {
    for (const Chunk& chunk : section.chunks) {
      cut_at(chunk.file_offset);
      cut_at(chunk.file_offset + chunk.stored_size);
    }
  }
  cut_at(source->size());
  return bytes;
}

bool can_be_rewritten(const Section& section, bool signed_by_caller) {
  return section.kind <= SectionKind::Metadata || section.kind == SectionKind::Sample ||
         (section.kind == SectionKind::Signature && signed_by_caller);
}

VersionInfo put_contents(StoreHandle& handle, std::string_view name, const File& file,
                         std::string_view metadata, PutOptions options) {
  const std::string description = with_metadata(file.read_description(), metadata);
  const bool is_pickle = file.format_version() == 0;
  const Graph graph = is_pickle ? converted_graph(file) : file.read_graph();
  if (!is_pickle) file.fetch_buffers(graph);
  const std::string sample = file.has_sample() ? encode_sample(file.read_sample()) : "";
  options.write.sample = sample;
  return put_graph(handle, name, graph, description, options);
}

}  // namespace

VersionInfo put_file(StoreHandle& handle, std::string_view name,
                     const std::shared_ptr<Source>& source, std::string_view metadata,
                     const PutOptions& options, const Limits& limits) {
  const File file(source, {limits, {options.write.execution.threads, {}}});
  PutOptions unsigned_options = options;
  unsigned_options.write.signer = nullptr;
  if (file.format_version() == 0)
    return put_contents(handle, name, file, metadata, unsigned_options);

  const std::vector<Section> index = read_index(*source);
  const PrivateKey* key = options.write.signer;
  const bool own = key != nullptr && file.claimed_signer() == key->public_key();
  if (std::ranges::all_of(index, [&](const Section& it) { return can_be_rewritten(it, own); })) {
    if (!own) return put_contents(handle, name, file, metadata, unsigned_options);
    return put_contents(handle, name, file.authenticated(key->public_key()), metadata, options);
  }
  const std::string shown = metadata_of(with_metadata(file.read_description(), metadata));
  static_cast<void>(file.read_graph());
  file.verify();
  return put(handle, name, {{bytes_of(source, index)}, shown, true}, unsigned_options);
}

}  // namespace firkin::stores
