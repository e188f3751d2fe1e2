#include "codec/boosters/streams.h"

#include "codec/boosters/boosters.h"

namespace firkin::boosters {

void write_stream(ByteWriter& out, std::span<const std::byte> stream, ElementLayout layout) {
  out.varint(stream.size());
  if (stream.empty()) return;
  Scratch scratch;
  const EncodedChunk stored =
      encode_chunk(stream, tensor_encoder(layout), Compression::Auto, scratch);
  out.fixed(static_cast<std::uint8_t>(stored.codec));
  out.varint(stored.bytes.size());
  out.put(stored.bytes);
}

Memory read_stream(ByteReader& in, std::size_t& budget) {
  const std::uint64_t size = in.varint();
  if (size > budget) throw_malformed("the streams of a booster are too long for their chunk");
  budget -= size;
  Memory memory = Memory::allocate(size + kStreamPadding);
  std::memset(memory.bytes.data() + size, 0, kStreamPadding);
  memory.bytes = memory.bytes.first(size);
  if (size == 0) return memory;

  const auto codec = static_cast<Codec>(in.fixed<std::uint8_t>());
  const auto stored = in.take(in.varint());
  if (codec > Codec::Tensor || (codec == Codec::Raw && stored.size() != size))
    throw_malformed("a stream of a booster has an impossible coding");
  decode_chunk(codec, stored, memory.bytes);
  return memory;
}

Output::Output(std::span<std::byte> bytes)
    : next_(bytes.data()), end_(bytes.data() + bytes.size()) {
  if (bytes.empty() || bytes.size() > kLargestBoosterChunk)
    throw_malformed("a chunk of a booster has an impossible size");
}

void Output::expect_full() const {
  if (remaining() != 0)
    throw_malformed("a chunk of a booster decodes to less than its stated size");
}

}  // namespace firkin::boosters
