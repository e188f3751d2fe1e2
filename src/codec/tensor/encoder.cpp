#include <algorithm>

#include "codec/tensor/planes.h"
#include "codec/tensor/rans.h"
#include "codec/tensor/sample.h"
#include "codec/tensor/steps.h"
#include "codec/tensor/tensor.h"
#include "codec/zstd.h"

namespace firkin {
namespace tensor {
namespace {

using Bytes = std::span<const std::byte>;

/// In a plane this short the entropy coder's tables count, and zstd's are smaller.
constexpr std::size_t kShortPlane = 4096;

struct Workspace {
  Scratch counts;
  Scratch planes;
  Scratch rans;
  Scratch zstd;
};

/// Appends to a span of fixed size, and remembers if something did not fit.
class Attempt {
 public:
  explicit Attempt(std::span<std::byte> room) : room_(room) {}

  void put(Bytes bytes) {
    if (size_ + bytes.size() <= room_.size()) std::ranges::copy(bytes, room_.begin() + size_);
    size_ += bytes.size();
  }
  bool fits() const { return size_ <= room_.size(); }
  std::size_t size() const { return size_; }

 private:
  std::span<std::byte> room_;
  std::size_t size_ = 0;
};

/// Tries ways to store one chunk, and keeps the smallest.
class Search {
 public:
  Search(Bytes input, Compression compression, Scratch& scratch)
      : input_(input), thorough_(compression == Compression::Max), best_{Codec::Raw, input} {
    const std::size_t limit = largest_worthwhile(input.size());
    const auto both = scratch.take(2 * limit);
    free_ = both.first(limit);
    taken_ = both.last(limit);
  }

  EncodedChunk run(ElementLayout layout) {
    const Forecast forecast = layout.word != 0
                                  ? choose_filter(input_, layout.word)
                                  : Forecast{Filter::None, bits_per_byte(sample_bytes(input_))};
    repeats_ = has_repeats(input_, std::max<std::size_t>(layout.word, 1), forecast.bits);
    if (repeats_ || thorough_ || input_.size() < kShortPlane) {
      if (const auto size = zstd_compress(input_, zstd_level(repeats_), free_))
        keep(Codec::Zstd, *size);
    }
    if (layout.word != 0 && thorough_) {
      for (const Filter filter : {Filter::None, Filter::Exponent, Filter::Offset, Filter::Delta}) {
        if (applies(filter, layout.word)) try_planes(layout.word, filter);
      }
    } else if (layout.word != 0 && forecast.bits < 8 * kOneBit) {
      try_planes(layout.word, forecast.filter);
    }
    if (layout.record != 0) try_planes(layout.record, Filter::None);
    return best_;
  }

 private:
  /// The slow level finds nothing more in data without repeats.
  int zstd_level(bool repeats) const { return thorough_ && repeats ? kSlowZstd : kFastZstd; }

  void keep(Codec codec, std::size_t size) {
    best_ = {codec, free_.first(size)};
    std::swap(free_, taken_);
    free_ = free_.first(size - 1);
  }

  void try_planes(std::size_t width, Filter filter) {
    const std::size_t count = input_.size() / width;
    if (count == 0) return;
    ByteWriter head;
    head.varint(width);
    head.fixed(static_cast<std::uint8_t>(filter));
    Bytes elements = input_.first(count * width);
    if (filter == Filter::Offset || filter == Filter::Delta) {
      const auto counts = work_.counts.take(elements.size());
      const Steps steps = count_steps(elements, width, filter, counts.data());
      head.varint(steps.base);
      head.varint(steps.step);
      if (filter == Filter::Delta) head.varint(steps.start);
      elements = counts;
    }
    const auto planes = work_.planes.take(elements.size());
    split_planes(elements, width, filter == Filter::Exponent, planes.data());

    Attempt out(free_);
    out.put(head.bytes());
    for (std::size_t k = 0; k < width && out.fits(); ++k) {
      const auto [coding, bytes] = encode_plane(planes.subspan(k * count, count));
      ByteWriter label;
      label.fixed(static_cast<std::uint8_t>(coding));
      if (coding == PlaneCoding::Rans || coding == PlaneCoding::Zstd) label.varint(bytes.size());
      out.put(label.bytes());
      out.put(bytes);
    }
    out.put(input_.subspan(elements.size()));
    if (out.fits()) keep(Codec::Tensor, out.size());
  }

  std::pair<PlaneCoding, Bytes> encode_plane(Bytes plane) {
    if (as_text(plane.first(plane.size() - 1)) == as_text(plane.subspan(1)))
      return {PlaneCoding::Constant, plane.first(1)};
    std::pair best(PlaneCoding::Raw, plane);
    // The stated size takes a few bytes, and decoding takes time.
    std::size_t limit =
        plane.size() - std::min(plane.size(), 4 + plane.size() / (thorough_ ? 1024 : 64));
    const Histogram sample = sample_bytes(plane);
    const std::uint32_t bits = bits_per_byte(sample);
    const bool noise = bits >= kNoiseBits;
    if (noise && !repeats_ && !thorough_) return best;

    const bool repeats = has_repeats(plane, 1, bits_of_coincidence(sample));
    if (repeats || plane.size() < kShortPlane) {
      const auto room = work_.zstd.take(limit);
      if (const auto size = zstd_compress(plane, zstd_level(repeats), room)) {
        best = {PlaneCoding::Zstd, room.first(*size)};
        limit = *size;
      }
    }
    const bool has_a_chance = plane.size() * bits / (8 * kOneBit) < limit + limit / 4;
    if (thorough_ || (!noise && has_a_chance)) {
      const Bytes coded = rans_encode(plane, count_bytes(plane), work_.rans);
      if (coded.size() < limit) best = {PlaneCoding::Rans, coded};
    }
    return best;
  }

  static inline thread_local Workspace work_;

  Bytes input_;
  bool thorough_;
  bool repeats_ = false;
  EncodedChunk best_;
  std::span<std::byte> free_;  ///< Room for the next try, which must be smaller than the best.
  std::span<std::byte> taken_;
};

}  // namespace
}  // namespace tensor

ChunkEncoder tensor_encoder(ElementLayout layout) {
  if (layout.word == 0 && layout.record == 0) return {};
  return [layout](std::span<const std::byte> input, Compression compression,
                  Scratch& scratch) -> std::optional<EncodedChunk> {
    if (input.empty() || input.size() > tensor::kLargestChunk) return std::nullopt;
    return tensor::Search(input, compression, scratch).run(layout);
  };
}

}  // namespace firkin
