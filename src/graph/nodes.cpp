#include "firkin/nodes.h"

#include <fmt/core.h>

namespace firkin {

std::vector<DTypeNode::Field> DTypeNode::fields() const {
  std::vector<Field> fields;
  const auto parts = graph_->children(slot(kFields));
  fields.reserve(parts.size() / 4);
  for (std::size_t i = 0; i < parts.size(); i += 4) {
    fields.push_back({graph_->text(parts[i]), parts[i + 1],
                      static_cast<std::uint64_t>(graph_->integer(parts[i + 2])), parts[i + 3]});
  }
  return fields;
}

std::string DTypeNode::name() const {
  if (is_structured()) return fmt::format("struct of {} fields", fields().size());
  const char* order = code()[0] == '>' ? "big-endian " : "";
  const auto sized = [&](const char* stem) {
    return fmt::format("{}{}{}", order, stem, item_size() * 8);
  };
  switch (letter()) {
    case 'b':
      return "bool";
    case 'i':
      return sized("int");
    case 'u':
      return sized("uint");
    case 'f':
      return sized("float");
    case 'c':
      return sized("complex");
    case 'M':
      return sized("datetime").append(code().substr(3));
    case 'm':
      return sized("timedelta").append(code().substr(3));
    case 'O':
      return "object";
    case 'T':
      return "string";
    default:
      return std::string(code());
  }
}

std::uint64_t ArrayNode::size() const {
  std::uint64_t count = 1;
  for (std::size_t axis = 0; axis < dimensions(); ++axis) {
    count *= static_cast<std::uint64_t>(extent(axis));
  }
  return count;
}

bool ArrayNode::is_c_contiguous() const {
  if (size() == 0) return true;
  auto expected = static_cast<std::int64_t>(dtype().item_size());
  for (std::size_t axis = dimensions(); axis-- > 0;) {
    if (extent(axis) != 1 && stride(axis) != expected) return false;
    expected *= extent(axis);
  }
  return true;
}

std::vector<std::int64_t> ArrayNode::numbers(Slot which) const {
  std::vector<std::int64_t> values(dimensions());
  for (std::size_t axis = 0; axis < values.size(); ++axis) values[axis] = number(which, axis);
  return values;
}

std::optional<NodeId> find_key(const Graph& graph, NodeId pairs, std::string_view key) {
  if (graph.kind(pairs) != Kind::Dict && graph.kind(pairs) != Kind::Tuple) return std::nullopt;
  const auto parts = graph.children(pairs);
  for (std::size_t end = parts.size() & ~std::size_t{1}; end > 0; end -= 2) {
    if (graph.is_text(parts[end - 2], key)) return parts[end - 1];
  }
  return std::nullopt;
}

}  // namespace firkin
