#pragma once
#include "firkin/io.h"
#include "graph/byte_io.h"

namespace firkin {

/// Gathers a file in memory.
class TextSink final : public Sink {
 public:
  void write(std::span<const std::byte> bytes) override { text.append(as_text(bytes)); }

  std::string text;
};

/// Over a copy of `bytes`.
inline std::shared_ptr<Source> source_of(std::string_view bytes) {
  return Source::from_memory(Memory::copy_of(as_bytes(bytes)));
}

}  // namespace firkin
