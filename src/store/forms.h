#pragma once
#include <functional>
#include <span>
#include <string>

#include "firkin/buffer.h"

// The arithmetic behind differences and joined copies.

namespace firkin::stores {

/// Turns `base` into what must be added to each of its words to give `chunk`, zigzag-coded so that
/// a small step either way has zeros in its high bytes.
void take_difference(std::span<const std::byte> chunk, std::size_t word, std::span<std::byte> base);
/// Turns `base` back into the chunk.
void add_difference(std::span<const std::byte> difference, std::size_t word,
                    std::span<std::byte> base);

/// Bytes of a joined chunk that come from one of its needs. Those in no slice are zero.
struct Slice {
  std::uint64_t at = 0;
  std::uint64_t need = 0;
  std::uint64_t from = 0;
  std::uint64_t size = 0;
};

/// The slices must be in order.
std::string encode_slices(std::span<const Slice> slices);
/// Fills `out` from untrusted slices. `bytes_of` is called once for each need that they use.
void join(std::span<const std::byte> slices, std::size_t needs,
          const std::function<Memory(std::size_t)>& bytes_of, std::span<std::byte> out);

}  // namespace firkin::stores
