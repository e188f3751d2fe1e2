#include "graph/named_nan.h"
#include "graph/strided.h"
#include "migrate/bytes.h"
#include "migrate/workshop.h"

// Reading numbers, and the contents of arrays.

namespace firkin::migration {
namespace {

const std::byte* scalar_bytes(const Graph& graph, NodeId scalar) {
  return as_bytes(graph.text(graph.child(scalar, 1))).data();
}

template <class Number>
std::vector<Number> read_all(const Part& part, Number (Part::*one)() const,
                             Number (*read)(const std::byte*, std::string_view)) {
  if (part.is_number()) return {(part.*one)()};
  std::vector<Number> numbers;
  if (part.kind() != Kind::Array || !is_numeric(part.dtype())) {
    for (const Part& item : part.items()) numbers.push_back((item.*one)());
    return numbers;
  }
  const std::string code = part.dtype();
  const Elements elements(part.value());
  part.value().ledger().charge(static_cast<std::uint64_t>(elements.size()) * sizeof(Number));
  numbers.reserve(static_cast<std::size_t>(elements.size()));
  for (std::int64_t i = 0; i < elements.size(); ++i) {
    numbers.push_back(read(elements.address(i), code));
  }
  return numbers;
}

std::vector<NodeId> viewed_objects(const Graph& graph, const ArrayNode& view) {
  const auto cells = ArrayNode(graph, view.storage()).items();
  const auto width = static_cast<std::int64_t>(view.dtype().item_size());
  const auto first = static_cast<std::int64_t>(view.offset());
  std::vector<NodeId> ids;
  Strided{view.shape(), view.strides(), width}.for_each_run(
      0, static_cast<std::int64_t>(view.size()), [&](std::int64_t offset, std::int64_t count) {
        const auto run = cells.subspan(static_cast<std::size_t>((first + offset) / width),
                                       static_cast<std::size_t>(count));
        ids.insert(ids.end(), run.begin(), run.end());
      });
  return ids;
}

}  // namespace

bool Part::is_number() const {
  if (kind() == Kind::Scalar) return is_numeric(dtype());
  if (kind() == Kind::Global) return is_named_nan(graph(), id_);
  return kind() >= Kind::False && kind() <= Kind::Float;
}

bool Part::is_integer() const { return integer_in(graph(), id_).has_value(); }

std::int64_t Part::integer() const {
  if (kind() == Kind::Scalar && is_number())
    return read_integer(scalar_bytes(graph(), id_), dtype());
  if (kind() != Kind::Float) return value().integer();
  const double real = graph().real(id_);
  return read_integer(reinterpret_cast<const std::byte*>(&real), "<f8");
}

double Part::number() const {
  if (kind() == Kind::Float) return graph().real(id_);
  if (kind() == Kind::Array && size() == 1 && is_numeric(dtype())) return numbers()[0];
  if (!is_number()) value().unexpected("a number");
  if (kind() == Kind::Global) return std::numeric_limits<double>::quiet_NaN();
  return kind() == Kind::Scalar ? read_number(scalar_bytes(graph(), id_), dtype())
                                : static_cast<double>(integer());
}

std::vector<double> Part::numbers() const { return read_all(*this, &Part::number, read_number); }

std::vector<std::int64_t> Part::integers() const {
  return read_all(*this, &Part::integer, read_integer);
}

std::vector<Part> Part::items() const {
  if (kind() == Kind::Dict) value().unexpected("a list");
  const auto count = static_cast<std::uint64_t>(size());
  ledger().charge(std::min<std::uint64_t>(count, UINT64_MAX / 256) * 2 * sizeof(Part));
  std::vector<NodeId> ids;
  if (!is_array()) {
    ids.assign(graph().children(id_).begin(), graph().children(id_).end());
  } else if (kind() == Kind::ObjectArray) {
    for (const Value& item : value().items()) ids.push_back(item.id());
  } else if (const ArrayNode array(graph(), id_); array.dtype().has(DTypeNode::kHoldsObjects)) {
    ids = viewed_objects(graph(), array);
  } else {
    const Elements elements(value());
    const std::size_t width = array.dtype().item_size();
    for (std::int64_t i = 0; i < elements.size(); ++i) {
      const NodeId bytes = graph().add_text(Kind::Bytes, as_text({elements.address(i), width}));
      ids.push_back(graph().add_node(Kind::Scalar, {array.dtype().id(), bytes}));
    }
  }
  std::vector<Part> parts;
  parts.reserve(ids.size());
  for (const NodeId id : ids) parts.push_back(at(id));
  return parts;
}

}  // namespace firkin::migration
