#include "models/elements.h"

#include "graph/strided.h"

namespace firkin {
namespace {

ArrayNode raw_array(const Value& array) {
  const bool raw = array.kind() == Kind::Array &&
                   !ArrayNode(array.graph(), array.id()).dtype().has(DTypeNode::kHoldsObjects);
  if (!raw) array.unexpected("an array of numbers");
  return {array.graph(), array.id()};
}

}  // namespace

Elements::Elements(const Value& array)
    : source_(array), dtype_(raw_array(array).dtype()), fields_(dtype_.fields()) {
  const ArrayNode node = raw_array(array);
  const auto item_size = static_cast<std::int64_t>(dtype_.item_size());
  size_ = static_cast<std::int64_t>(node.size());
  array.ledger().charge(node.size() * std::max<std::uint64_t>(dtype_.item_size(), 1));
  array.ledger().note_checked(array.id());

  first_ = array.graph().buffer(node.storage())->stable_memory().bytes.data() + node.offset();
  stride_ = node.dimensions() == 1 ? node.stride(0) : item_size;
  if (node.dimensions() == 1 || node.is_c_contiguous()) return;
  packed_ = Memory::allocate(node.size() * dtype_.item_size());
  std::byte* next = packed_.bytes.data();
  Strided{node.shape(), node.strides(), item_size}.for_each_run(
      0, size_, [&](std::int64_t offset, std::int64_t count) {
        next = std::copy_n(first_ + offset, count * item_size, next);
      });
  first_ = packed_.bytes.data();
}

std::uint64_t Elements::field_offset(std::string_view name, std::string_view code) const {
  for (const DTypeNode::Field& field : fields_) {
    if (field.name == name && DTypeNode(source_.graph(), field.dtype).code() == code) {
      return field.offset;
    }
  }
  source_.unexpected(fmt::format("records with a field '{}' of {}", name, code));
}

Integers::Integers(const Value& array)
    : Elements(array),
      signed_width_(static_cast<int>(dtype().item_size()) * (dtype().letter() == 'i' ? -1 : 1)) {
  const char letter = dtype().letter();
  if ((letter != 'i' && letter != 'u') || dtype().code()[0] == '>') {
    array.unexpected("an array of integers");
  }
}

void Integers::expect_within(std::int64_t low, std::int64_t end, std::int64_t count) const {
  const std::int64_t checked = count < 0 ? size() : std::min(count, size());
  for (std::int64_t i = 0; i < checked; ++i) {
    const std::int64_t value = (*this)[i];
    if (value < low || value >= end) {
      invalid("{}[{}] is {}, outside the range from {} up to {}", source().name(), i, value, low,
              end);
    }
  }
}

}  // namespace firkin
