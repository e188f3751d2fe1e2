#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/codec.h"
#include "firkin/io.h"
#include "graph/sha256.h"

// The outer layer of a file: header, chunks, index and trailer. docs/format.md draws it.

namespace firkin {

inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::size_t kHeaderSize = 16;
/// Of raw array data in the file, and of each buffer within its section.
inline constexpr std::uint64_t kAlignment = 64;

constexpr std::uint64_t aligned(std::uint64_t offset) {
  return (offset + kAlignment - 1) / kAlignment * kAlignment;
}

/// The numbers are part of the file format.
enum class SectionKind : std::uint8_t {
  Data = 1,
  Graph = 2,
  Metadata = 3,
  Signature = 128,
  Sample = 129,
};

/// A reader passes over sections of this kind and above that it does not know.
inline constexpr std::uint8_t kFirstOptionalSection = 128;

struct Chunk {
  Codec codec = Codec::Raw;
  std::uint8_t padding = 0;  ///< Zero bytes between the previous chunk and this one.
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;  ///< Once decoded.
  std::uint64_t checksum = 0;
  // These two follow from the chunks before, and are not stored.
  std::uint64_t file_offset = 0;
  std::uint64_t section_offset = 0;
  /// Of the stored bytes, while a signature is being made or relied on. It is not in the index.
  std::optional<Sha256::Digest> digest = std::nullopt;
  /// The same, where what is signed is the decoded bytes.
  std::optional<Sha256::Digest> content_digest = std::nullopt;
};

/// A byte string, cut into chunks that are coded and checked each on its own.
struct Section {
  SectionKind kind = SectionKind::Data;
  std::vector<Chunk> chunks;

  std::uint64_t size() const {
    return chunks.empty() ? 0 : chunks.back().section_offset + chunks.back().size;
  }
};

std::uint64_t checksum(std::span<const std::byte> bytes);
Sha256::Digest digest(std::span<const std::byte> bytes);

std::string encode_header();
/// The index and the trailer, which end the file.
std::string encode_index(const std::vector<Section>& sections);

/// Checks the header, trailer and index, and that the chunks fill the rest of the file exactly.
std::vector<Section> read_index(const Source& source);

/// Throws CorruptFileError unless `stored` is what was written for `chunk`, and the padding before
/// it is zero. If the chunk has a digest, throws SignatureError unless that matches too.
void check_chunk(const Source& source, const Chunk& chunk, std::span<const std::byte> stored);

}  // namespace firkin
