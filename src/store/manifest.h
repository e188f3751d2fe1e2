#pragma once
#include <span>
#include <string>
#include <vector>

#include "format/container.h"
#include "store/records.h"

namespace firkin::stores {

struct ChunkRef {
  ChunkId id{};
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;  ///< Of the same bytes as the id, and far quicker to check.

  auto operator<=>(const ChunkRef&) const = default;
};

struct ManifestSection {
  SectionKind kind = SectionKind::Data;
  std::vector<ChunkRef> chunks;

  std::uint64_t size() const;
};

/// The sections of a file, as the chunks that they are made of.
using Manifest = std::vector<ManifestSection>;

std::string encode_manifest(std::span<const ManifestSection> sections);
/// Adds the sections in untrusted `bytes` to `manifest`.
void read_manifest(std::span<const std::byte> bytes, Manifest& manifest);

/// The index of a file in which every chunk is raw and unpadded, with the digests to sign.
std::vector<Section> raw_sections(const Manifest& manifest);

}  // namespace firkin::stores
