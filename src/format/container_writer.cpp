#include "format/container_writer.h"

#include <array>

#include "graph/byte_io.h"

namespace firkin {

ContainerWriter::ContainerWriter(Sink& sink) : sink_(sink) { write(as_bytes(encode_header())); }

std::size_t ContainerWriter::add_section(SectionKind kind) {
  sections_.push_back({kind, {}});
  return sections_.size() - 1;
}

void ContainerWriter::add_chunk(std::size_t section, const EncodedChunk& encoded,
                                std::uint64_t size, std::uint64_t checksum,
                                const std::optional<Sha256::Digest>& digest) {
  const bool mappable = sections_[section].kind == SectionKind::Data && encoded.codec == Codec::Raw;
  const auto padding = static_cast<std::uint8_t>(mappable ? aligned(position_) - position_ : 0);
  static constexpr std::array<std::byte, kAlignment> kZeros{};
  write(std::span(kZeros).first(padding));
  write(encoded.bytes);
  std::vector<Chunk>& chunks = sections_[section].chunks;
  chunks.push_back({encoded.codec, padding, encoded.bytes.size(), size, checksum});
  chunks.back().digest = digest;
}

void ContainerWriter::finish(std::string_view signature) {
  if (const auto bytes = as_bytes(signature); !bytes.empty()) {
    add_chunk(add_section(SectionKind::Signature), {Codec::Raw, bytes}, bytes.size(),
              checksum(bytes));
  }
  write(as_bytes(encode_index(sections_)));
  flush();
  sink_.commit();
}

void ContainerWriter::write(std::span<const std::byte> bytes) {
  constexpr std::size_t kWorthAWrite = 32 << 10;
  position_ += bytes.size();
  if (bytes.size() >= kWorthAWrite) {
    flush();
    return sink_.write(bytes);
  }
  gathered_.append(as_text(bytes));
  if (gathered_.size() >= kWorthAWrite) flush();
}

void ContainerWriter::flush() {
  if (!gathered_.empty()) sink_.write(as_bytes(gathered_));
  gathered_.clear();
}

}  // namespace firkin
