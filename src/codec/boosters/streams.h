#pragma once
#include <cstddef>
#include <span>

#include "codec/tensor/tensor.h"
#include "graph/byte_io.h"

// Both codecs regroup a blob into streams of like values, and leave those to zstd and the tensor
// codec.

namespace firkin::boosters {

inline constexpr const char* kSubject = "a chunk of a booster";

/// A stream that has been read is followed by this many zero bytes, so that short pieces of it can
/// be copied with a fixed size.
inline constexpr std::size_t kStreamPadding = 32;

/// The default layout is for text.
void write_stream(ByteWriter& out, std::span<const std::byte> stream, ElementLayout layout = {});

/// Takes the stream's size from `budget`, and throws CorruptFileError if that is too little.
Memory read_stream(ByteReader& in, std::size_t& budget);

/// What the streams of a chunk of `size` bytes may come to.
constexpr std::size_t stream_budget(std::size_t size) { return 4 * size + 64; }

/// The part of a chunk that is yet to be filled.
class Output {
 public:
  explicit Output(std::span<std::byte> bytes);

  /// Returns where the caller is to write the next `count` bytes.
  std::byte* take(std::size_t count) {
    if (count > remaining()) [[unlikely]] {
      throw_malformed("a chunk of a booster decodes to more than its stated size");
    }
    next_ += count;
    return next_ - count;
  }

  /// Copies a length and that many bytes. Returns whether more of the script follows.
  bool copy_literal(ByteReader& script) {
    const auto literal = script.take(script.varint());
    std::memcpy(take(literal.size()), literal.data(), literal.size());
    return script.remaining() != 0;
  }

  std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }
  void expect_full() const;

 private:
  std::byte* next_;
  std::byte* end_;
};

inline void put_literal(ByteWriter& script, std::string_view literal) {
  script.varint(literal.size());
  script.put(as_bytes(literal));
}

}  // namespace firkin::boosters
