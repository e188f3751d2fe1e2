#include "codec/tensor/format.h"
#include "codec/tensor/tensor.h"

namespace firkin {

ElementLayout element_layout(const DTypeNode& dtype) {
  using enum ElementLayout::Family;
  const std::uint64_t size = dtype.item_size();
  const auto record = static_cast<std::uint16_t>(size <= tensor::kLargestWidth ? size : 0);
  const auto numbers = [&](ElementLayout::Family family, std::uint64_t width) {
    if (!tensor::is_word(width)) return ElementLayout{Other, 0, record};
    return ElementLayout{family, static_cast<std::uint16_t>(width), 0};
  };
  const auto text = [&](std::uint16_t character) {
    return ElementLayout{Text, character, size > character ? record : std::uint16_t{0}};
  };
  switch (dtype.letter()) {
    case 'f':
      return numbers(Float, size);
    case 'c':
      return numbers(Float, size / 2);
    case 'S':
      return text(1);
    case 'U':
      return text(4);
    case 'V':
      // Other packages' numbers, such as bfloat16, are opaque to numpy.
      return numbers(dtype.is_structured() ? Other : Float, size);
    default:
      return numbers(Integer, size);
  }
}

}  // namespace firkin
