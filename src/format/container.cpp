#include "format/container.h"

#include <fmt/core.h>
#include <xxhash.h>
#ifdef FIRKIN_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include <algorithm>

#include "firkin/file.h"
#include "format/foreign.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

// As in PNG, the first byte and the line ends show whether a transfer treated the file as text.
constexpr std::string_view kMagic =
    "\x89"
    "FKN\r\n\x1a\n";
constexpr std::string_view kEndMagic = "NKF\x89";
constexpr std::size_t kTrailerSize = 20;
constexpr std::uint64_t kLargestSection = std::uint64_t{1} << 60;

[[noreturn]] void throw_damaged(std::string_view why) {
  throw CorruptFileError(fmt::format(
      "the file is damaged: {}. Copy or download it again, or restore it from a backup.", why));
}

std::string read_text(const Source& source, std::uint64_t offset, std::size_t size) {
  std::string text(size, '\0');
  source.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string header_for(std::uint32_t version) {
  ByteWriter header;
  header.put(as_bytes(kMagic));
  header.fixed(version);
  header.fixed(static_cast<std::uint32_t>(checksum(header.bytes())));
  return header.release();
}

void check_header(const Source& source) {
  // What follows a sound header may be dear to read.
  if (source.size() >= kHeaderSize && read_text(source, 0, kHeaderSize) == encode_header()) return;
  const std::string start = read_text(source, 0, std::min<std::uint64_t>(source.size(), 512));
  if (start.empty()) {
    throw CorruptFileError(
        "the file is empty. Its save, copy or download did not finish; get it again. If this is "
        "an open file, seek to its start first.");
  }
  if (!kMagic.starts_with(std::string_view(start).substr(0, kMagic.size()))) {
    const bool ends_well =
        source.size() >= kHeaderSize + kTrailerSize &&
        read_text(source, source.size() - kEndMagic.size(), kEndMagic.size()) == kEndMagic;
    if (ends_well) throw CorruptFileError(explain_foreign_file(start, true));
    throw ForeignFileError(explain_foreign_file(start, false));
  }
  if (source.size() < kHeaderSize) throw_damaged("it is truncated within its header");

  const auto version = load<std::uint32_t>(as_bytes(start).data() + kMagic.size());
  const bool intact = start.starts_with(header_for(version));
  if (intact && version > kFormatVersion) {
    throw IncompatibleError(fmt::format(
        "the file has format version {}, and this firkin reads up to version {}. Upgrade firkin.",
        version, kFormatVersion));
  }
  if (version > kFormatVersion) {
    throw_damaged(fmt::format(
        "its header fails its checksum (it gives format version {}: if a newer firkin really "
        "wrote it, upgrade firkin)",
        version));
  }
  if (!intact || version == 0) throw_damaged("its header fails its checksum");
}

Section read_section(ByteReader& index, std::uint64_t& offset, std::uint64_t end) {
  Section section{static_cast<SectionKind>(index.fixed<std::uint8_t>()), {}};
  for (std::uint64_t left = index.varint(); left > 0; --left) {
    Chunk chunk;
    chunk.codec = static_cast<Codec>(index.fixed<std::uint8_t>());
    chunk.padding = index.fixed<std::uint8_t>();
    chunk.stored_size = index.varint();
    chunk.size = chunk.codec == Codec::Raw ? chunk.stored_size : index.varint();
    chunk.checksum = index.fixed<std::uint64_t>();
    chunk.file_offset = offset + chunk.padding;
    chunk.section_offset = section.size();
    if (chunk.file_offset > end || chunk.stored_size > end - chunk.file_offset) {
      throw_damaged("it is shorter than its index says, so bytes are missing from its middle");
    }
    if (chunk.size == 0 || chunk.size > kLargestSection - chunk.section_offset) {
      throw_malformed("a chunk has an impossible size");
    }
    offset = chunk.file_offset + chunk.stored_size;
    section.chunks.push_back(chunk);
  }
  return section;
}

}  // namespace

std::uint64_t checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Sha256::Digest digest(std::span<const std::byte> bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string encode_header() { return header_for(kFormatVersion); }

std::string encode_index(const std::vector<Section>& sections) {
  ByteWriter out;
  out.varint(sections.size());
  for (const Section& section : sections) {
    out.fixed(static_cast<std::uint8_t>(section.kind));
    out.varint(section.chunks.size());
    for (const Chunk& chunk : section.chunks) {
      out.fixed(static_cast<std::uint8_t>(chunk.codec));
      out.fixed(chunk.padding);
      out.varint(chunk.stored_size);
      if (chunk.codec != Codec::Raw) out.varint(chunk.size);
      out.fixed(chunk.checksum);
    }
  }
  out.fixed<std::uint64_t>(out.size());
  out.fixed(checksum(out.bytes()));
  out.put(as_bytes(kEndMagic));
  return out.release();
}

std::vector<Section> read_index(const Source& source) {
  check_header(source);
  if (source.size() < kHeaderSize + kTrailerSize) throw_damaged("it is truncated");
  const std::uint64_t index_end = source.size() - kTrailerSize;
  const std::string trailer = read_text(source, index_end, kTrailerSize);
  if (!trailer.ends_with(kEndMagic)) {
    throw_damaged(fmt::format(
        "its end marker is missing after {} bytes, so it is truncated or has bytes added",
        source.size()));
  }
  const auto index_size = load<std::uint64_t>(as_bytes(trailer).data());
  if (index_size > index_end - kHeaderSize) throw_damaged("its trailer points outside it");
  const std::uint64_t index_start = index_end - index_size;
  const std::string checked = read_text(source, index_start, index_size + 8);
  if (checksum(as_bytes(checked)) != load<std::uint64_t>(as_bytes(trailer).data() + 8)) {
    throw_damaged("its index fails its checksum");
  }

  ByteReader index(as_bytes(checked).first(index_size), "the index");
  std::vector<Section> sections;
  std::uint64_t offset = kHeaderSize;
  for (std::uint64_t left = index.varint(); left > 0; --left) {
    sections.push_back(read_section(index, offset, index_start));
  }
  index.expect_end();
  if (offset != index_start) {
    throw_damaged("it is longer than its index says, as if two saves went into one file");
  }
  return sections;
}

void check_chunk(const Source& source, const Chunk& chunk, std::span<const std::byte> stored) {
  const std::string padding = read_text(source, chunk.file_offset - chunk.padding, chunk.padding);
  if (padding.find_first_not_of('\0') != std::string::npos) {
    throw_damaged(fmt::format("the padding before byte {} is not zero", chunk.file_offset));
  }
  if (checksum(stored) != chunk.checksum) {
    throw_damaged(fmt::format("the chunk of {} bytes at byte {} fails its checksum",
                              chunk.stored_size, chunk.file_offset));
  }
  if (chunk.digest && digest(stored) != *chunk.digest) throw SignatureError();
}

}  // namespace firkin
