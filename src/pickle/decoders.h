#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace firkin::pickle {

/// One compressed stream on its way through the library for its format.
class Decoder {
 public:
  enum class Step { More, End, Damaged, TooLarge };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Moves both spans, which hold under 2 GiB, past the bytes that were used.
  virtual Step decode(std::span<const std::byte>& in, std::span<std::byte>& out) = 0;

  /// `compression` is a name from `compression_of`. The window may take up to `max_memory` bytes.
  static std::unique_ptr<Decoder> create(std::string_view compression, std::size_t max_memory);
};

}  // namespace firkin::pickle
