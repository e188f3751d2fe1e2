#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "format/container.h"

namespace firkin {

/// Lays coded chunks out as a file. Small writes are gathered, so that a small file reaches the
/// sink in one piece.
class ContainerWriter {
 public:
  explicit ContainerWriter(Sink& sink);

  /// Returns the section's number.
  std::size_t add_section(SectionKind kind);
  /// Chunks must come in the order of their sections. `size` is the decoded size.
  void add_chunk(std::size_t section, const EncodedChunk& encoded, std::uint64_t size,
                 std::uint64_t checksum, const std::optional<Sha256::Digest>& digest = {});
  const std::vector<Section>& sections() const { return sections_; }

  /// Adds the signature section, unless that is empty, and the index, and commits the sink.
  void finish(std::string_view signature);

 private:
  void write(std::span<const std::byte> bytes);
  void flush();

  Sink& sink_;
  std::vector<Section> sections_;
  std::string gathered_;
  std::uint64_t position_ = 0;
};

}  // namespace firkin
