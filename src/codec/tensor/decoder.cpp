#include <algorithm>

#include "codec/tensor/planes.h"
#include "codec/tensor/rans.h"
#include "codec/tensor/steps.h"
#include "codec/tensor/tensor.h"
#include "codec/zstd.h"

namespace firkin {
namespace tensor {
namespace {

/// Returns where the plane's bytes are: in `room`, or for a raw plane still in the chunk.
const std::byte* decode_plane(ByteReader& in, std::span<std::byte> room) {
  switch (static_cast<PlaneCoding>(in.fixed<std::uint8_t>())) {
    case PlaneCoding::Raw:
      return in.take(room.size()).data();
    case PlaneCoding::Constant:
      std::memset(room.data(), in.fixed<std::uint8_t>(), room.size());
      return room.data();
    case PlaneCoding::Rans:
      rans_decode(in.take(in.varint()), room);
      return room.data();
    case PlaneCoding::Zstd:
      zstd_decompress(in.take(in.varint()), room);
      return room.data();
  }
  throw_malformed("a plane of an array has an unknown coding");
}

}  // namespace
}  // namespace tensor

void decode_tensor(std::span<const std::byte> stored, std::span<std::byte> out) {
  using namespace tensor;
  if (out.size() > kLargestChunk) throw_malformed("a chunk of an array is too large");
  ByteReader in(stored, "a chunk of an array");
  const std::uint64_t width = in.varint();
  if (width == 0 || width > std::min(kLargestWidth, out.size()))
    throw_malformed("a chunk of an array has elements of an impossible width");
  const auto filter = static_cast<Filter>(in.fixed<std::uint8_t>());
  if (!applies(filter, width)) throw_malformed("a chunk of an array has an impossible filter");
  const bool stepped = filter == Filter::Offset || filter == Filter::Delta;
  Steps steps;
  if (stepped) {
    steps.base = in.varint();
    steps.step = in.varint();
    if (filter == Filter::Delta) steps.start = in.varint();
  }

  const std::size_t count = out.size() / width;
  const auto elements = out.first(count * width);
  thread_local Scratch scratch;
  const auto room = scratch.take(elements.size());
  std::array<const std::byte*, kLargestWidth> planes{};
  for (std::size_t k = 0; k < width; ++k)
    planes[k] = decode_plane(in, room.subspan(k * count, count));
  std::ranges::copy(in.take(out.size() - elements.size()), out.begin() + std::ssize(elements));
  in.expect_end();

  join_planes(std::span(planes).first(width), filter == Filter::Exponent, elements);
  if (stepped) take_steps(steps, width, filter, elements);
}

}  // namespace firkin
