#include "store/manifest.h"

namespace firkin::stores {
namespace {

constexpr std::uint8_t kManifestVersion = 1;
/// A section with no chunks costs two bytes here and far more in memory.
constexpr std::uint64_t kMostSections = 1 << 21;

}  // namespace

std::uint64_t ManifestSection::size() const {
  std::uint64_t total = 0;
  for (const ChunkRef& chunk : chunks) total += chunk.size;
  return total;
}

std::string encode_manifest(std::span<const ManifestSection> sections) {
  ByteWriter out;
  out.fixed(kManifestVersion);
  out.varint(sections.size());
  for (const auto& [kind, chunks] : sections) {
    out.fixed(static_cast<std::uint8_t>(kind));
    out.varint(chunks.size());
    for (const ChunkRef& chunk : chunks) {
      out.put(chunk.id);
      out.varint(chunk.size);
      out.fixed(chunk.checksum);
    }
  }
  return out.release();
}

void read_manifest(std::span<const std::byte> bytes, Manifest& manifest) {
  ByteReader in(bytes, "a manifest");
  if (in.fixed<std::uint8_t>() != kManifestVersion)
    throw IncompatibleError("a newer firkin has put a version in the store. Upgrade firkin.");
  for (std::uint64_t sections = read_number(in, kMostSections); sections > 0; --sections) {
    manifest.push_back({static_cast<SectionKind>(in.fixed<std::uint8_t>()), {}});
    for (std::uint64_t chunks = in.varint(); chunks > 0; --chunks) {
      const ChunkRef chunk{in.fixed<ChunkId>(), read_number(in, kLargestChunk),
                           in.fixed<std::uint64_t>()};
      if (chunk.size == 0) throw_malformed("a manifest names an empty chunk");
      manifest.back().chunks.push_back(chunk);
    }
  }
  in.expect_end();
}

std::vector<Section> raw_sections(const Manifest& manifest) {
  std::vector<Section> sections;
  for (const auto& [kind, chunks] : manifest) {
    sections.push_back({kind, {}});
    for (const ChunkRef& chunk : chunks) {
      sections.back().chunks.push_back({Codec::Raw, 0, chunk.size, chunk.size, chunk.checksum});
      sections.back().chunks.back().content_digest = chunk.id;
    }
  }
  return sections;
}

}  // namespace firkin::stores
