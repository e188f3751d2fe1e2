#include "store/forms.h"

#include <algorithm>

#include "codec/tensor/format.h"
#include "store/records.h"

namespace firkin::stores {
namespace {

template <class Combine>
void combine_words(std::span<const std::byte> other, std::size_t word, std::span<std::byte> base,
                   Combine combine) {
  tensor::with_word(word, [&]<class Word>(Word) {
    std::byte* to = base.data();
    const std::byte* from = other.data();
    const std::size_t count = base.size() / sizeof(Word);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = i * sizeof(Word);
      store(to + at, static_cast<Word>(combine(load<Word>(to + at), load<Word>(from + at))));
    }
  });
}

}  // namespace

void take_difference(std::span<const std::byte> chunk, std::size_t word,
                     std::span<std::byte> base) {
  combine_words(chunk, word, base, []<class Word>(Word before, Word after) {
    const auto step = static_cast<Word>(after - before);
    return (step << 1) ^ (0 - (step >> (8 * sizeof(Word) - 1)));
  });
}

void add_difference(std::span<const std::byte> difference, std::size_t word,
                    std::span<std::byte> base) {
  combine_words(difference, word, base, [](auto before, auto coded) {
    return before + ((coded >> 1) ^ (0 - (coded & 1)));
  });
}

std::string encode_slices(std::span<const Slice> slices) {
  ByteWriter out;
  std::uint64_t end = 0;
  for (const Slice& slice : slices) {
    out.varint(slice.at - std::exchange(end, slice.at + slice.size));
    out.varint(slice.need);
    out.varint(slice.from);
    out.varint(slice.size);
  }
  return out.release();
}

void join(std::span<const std::byte> slices, std::size_t needs,
          const std::function<Memory(std::size_t)>& bytes_of, std::span<std::byte> out) {
  std::vector<std::vector<Slice>> by_need(needs);
  std::uint64_t end = 0;
  for (ByteReader in(slices, "a joined chunk"); in.remaining() > 0;) {
    Slice slice;
    slice.at = end + read_number(in, out.size() - end);
    slice.need = read_number(in, needs - 1);
    slice.from = read_number(in);
    slice.size = read_number(in, out.size() - slice.at);
    end = slice.at + slice.size;
    by_need[slice.need].push_back(slice);
  }
  std::ranges::fill(out, std::byte{0});
  for (std::size_t need = 0; need < needs; ++need) {
    if (by_need[need].empty()) continue;
    const Memory source = bytes_of(need);
    for (const Slice& slice : by_need[need]) {
      if (slice.from + slice.size > source.bytes.size())
        throw_malformed("a slice reaches outside its chunk");
      std::ranges::copy(source.bytes.subspan(slice.from, slice.size), out.data() + slice.at);
    }
  }
}

}  // namespace firkin::stores
