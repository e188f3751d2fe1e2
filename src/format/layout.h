#pragma once
#include <memory>
#include <string>
#include <vector>

#include "codec/claims.h"
#include "codec/tensor/tensor.h"
#include "firkin/file.h"
#include "format/container.h"

namespace firkin {

/// A section that is yet to be written: its content, and where it is cut into chunks.
struct PlannedSection {
  struct Part {
    std::shared_ptr<Buffer> buffer;
    std::uint64_t offset;
  };

  struct Cut {
    std::uint64_t end;
    ChunkEncoder encoder;
  };

  SectionKind kind = SectionKind::Data;
  std::vector<Part> parts;  ///< In order. Bytes between them are zero.
  std::vector<Cut> cuts;
  ElementLayout layout = {};
  /// Set if the section is one chunk of small arrays or trees, which a store can share one by one.
  Pieces pieces = {};

  std::uint64_t size() const {
    return parts.empty() ? 0 : parts.back().offset + parts.back().buffer->size();
  }
  /// Cuts all that has been added since the last cut into chunks of about the usual size.
  void cut(const ChunkEncoder& encoder = {});
  /// Copies the content from `offset` on into `out`.
  void read(std::uint64_t offset, std::span<std::byte> out) const;
};

/// Decides what goes where in the file: data sections, the graph, the description, any sample.
std::vector<PlannedSection> plan_file(const Graph& graph, std::string_view description,
                                      const WriteOptions& options);

}  // namespace firkin
