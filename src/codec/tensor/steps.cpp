#include "codec/tensor/steps.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/byte_io.h"

namespace firkin::tensor {
namespace {

/// The inverse of an odd number, modulo 2^64. Each pass doubles the bits that are right.
std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int pass = 0; pass < 5; ++pass) inverse *= 2 - odd * inverse;
  return inverse;
}

template <class Word>
Steps count_from_smallest(const std::byte* from, std::size_t size, std::byte* to) {
  using Signed = std::make_signed_t<Word>;
  Signed smallest = std::numeric_limits<Signed>::max();
  for (std::size_t at = 0; at < size; at += sizeof(Word))
    smallest = std::min(smallest, load<Signed>(from + at));
  const auto base = static_cast<Word>(smallest);
  const auto distance = [=](std::size_t at) {
    return static_cast<Word>(load<Word>(from + at) - base);
  };

  // Timestamps are often whole seconds or days, counted in nanoseconds.
  Word step = 0;
  for (std::size_t at = 0; at < size && step != 1; at += sizeof(Word)) {
    const Word value = distance(at);
    if (value != 0 && (step == 0 || value % step != 0)) step = std::gcd(step, value);
  }
  step = std::max<Word>(step, 1);

  // The division is exact, so a shift and a product do it.
  const int shift = std::countr_zero(step);
  const std::uint64_t inverse = inverse_of(step >> shift);
  for (std::size_t at = 0; at < size; at += sizeof(Word))
    store(to + at, static_cast<Word>((distance(at) >> shift) * inverse));
  return {base, step, 0};
}

template <class Word>
Steps count_differences(const std::byte* from, std::size_t size, std::byte* to) {
  constexpr std::size_t kWidth = sizeof(Word);
  for (std::size_t at = kWidth; at < size; at += kWidth)
    store(to + at, static_cast<Word>(load<Word>(from + at) - load<Word>(from + at - kWidth)));
  // The first word has no difference, and must not disturb the base or the step.
  Steps steps = count_from_smallest<Word>(to + kWidth, size - kWidth, to + kWidth);
  store(to, Word{0});
  steps.start = static_cast<Word>(load<Word>(from) - steps.base);
  return steps;
}

}  // namespace

Steps count_steps(std::span<const std::byte> words, std::size_t width, Filter filter,
                  std::byte* counts) {
  return with_word(width, [&]<class Word>(Word) {
    return filter == Filter::Delta ? count_differences<Word>(words.data(), words.size(), counts)
                                   : count_from_smallest<Word>(words.data(), words.size(), counts);
  });
}

void take_steps(const Steps& steps, std::size_t width, Filter filter, std::span<std::byte> words) {
  with_word(width, [=]<class Word>(Word) {
    const auto value = [=](std::size_t at) {
      return steps.base + steps.step * load<Word>(&words[at]);
    };
    if (filter == Filter::Offset) {
      for (std::size_t at = 0; at < words.size(); at += sizeof(Word))
        store(&words[at], static_cast<Word>(value(at)));
      return;
    }
    std::uint64_t sum = steps.start;
    for (std::size_t at = 0; at < words.size(); at += sizeof(Word)) {
      sum += value(at);
      store(&words[at], static_cast<Word>(sum));
    }
  });
}

}  // namespace firkin::tensor
