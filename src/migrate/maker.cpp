#include "migrate/maker.h"

#include <fmt/format.h>

#include <numeric>

#include "migrate/bytes.h"
#include "migrate/workshop.h"

namespace firkin::migration {
namespace {

std::size_t count_of(const Shape& shape) {
  std::int64_t count = 1;
  std::int64_t bound = 1;  // Ignores empty axes, as numpy does when it checks a shape.
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bound, std::max<std::int64_t>(extent, 1), &bound) ||
        bound > std::int64_t{1} << 40) {
      invalid("it calls for an array of shape [{}]", fmt::join(shape, ", "));
    }
    count *= extent;
  }
  return static_cast<std::size_t>(count);
}

Shape shape_for(std::size_t count, const std::optional<Shape>& wanted) {
  if (!wanted) return {static_cast<std::int64_t>(count)};
  if (count_of(*wanted) != count) {
    unchecked("it has {} values where [{}] are called for", count, fmt::join(*wanted, ", "));
  }
  return *wanted;
}

}  // namespace

Part Maker::value(const Given& given) const { return {workshop_, workshop_.node_for(given)}; }

Part Maker::holder(Kind kind, const std::vector<Given>& items) const {
  std::vector<NodeId> ids;
  ids.reserve(items.size());
  for (const Given& item : items) ids.push_back(workshop_.node_for(item));
  return {workshop_, workshop_.graph.add_node(kind, ids)};
}

Part Maker::dict(const std::vector<std::pair<Given, Given>>& entries) const {
  std::vector<Given> flat;
  for (const auto& [key, item] : entries) flat.insert(flat.end(), {key, item});
  return holder(Kind::Dict, flat);
}

Part Maker::global(std::string_view module, std::string_view name) const {
  return {workshop_, workshop_.global(module, name)};
}

Part Maker::dtype(std::string_view code) const {
  const bool of_objects = code == "|O";
  if (!of_objects && !is_numeric(code)) unchecked("firkin cannot make an array of {}", code);
  Graph& graph = workshop_.graph;
  const NodeId size = graph.add_int(of_objects ? 8 : static_cast<std::int64_t>(width_of(code)));
  std::string little(code);
  if (little[0] == '>') little[0] = '<';
  return {workshop_,
          graph.add_node(Kind::DType, {workshop_.text(little), size, kNone, kNone, kNone, kNone},
                         of_objects ? DTypeNode::kHoldsObjects : 0)};
}

Part Maker::record(const std::vector<Field>& fields, std::size_t width) const {
  std::vector<Given> flat;
  for (const Field& field : fields)
    flat.insert(flat.end(), {std::string(field.name), field.dtype, field.offset, none});
  return holder(Kind::DType, {fmt::format("|V{}", width), width, tuple(flat), none, none, none});
}

Part Maker::subarray(std::string_view code, std::size_t count) const {
  const std::size_t width = count * width_of(code);
  return holder(Kind::DType,
                {fmt::format("|V{}", width), width, none, dtype(code), tuple({count}), none});
}

Part Maker::scalar(double number, std::string_view code) const {
  const Part type = dtype(code);
  const Memory memory = allocate(1, width_of(code));
  write_number(memory.bytes.data(), type.dtype(), number);
  const NodeId bytes = workshop_.graph.add_text(Kind::Bytes, as_text(memory.bytes));
  return {workshop_, workshop_.graph.add_node(Kind::Scalar, {type.id(), bytes})};
}

Memory Maker::allocate(std::size_t count, std::size_t width) const {
  std::size_t bytes = 0;
  workshop_.ledger.charge(__builtin_mul_overflow(count, width, &bytes) ? UINT64_MAX : bytes);
  return Memory::allocate(bytes);
}

NodeId Maker::numbers_tuple(const Shape& numbers) const {
  return tuple({numbers.begin(), numbers.end()}).id();
}

Part Maker::array_over(const Memory& memory, const Part& dtype, const Shape& shape) const {
  Graph& graph = workshop_.graph;
  const DTypeNode type(graph, dtype.id());
  if (type.has(DTypeNode::kHoldsObjects) || type.item_size() > 1 << 20 ||
      shape.size() > ArrayNode::kMaxDimensions ||
      count_of(shape) * type.item_size() != memory.bytes.size()) {
    unchecked("its data does not fill an array of shape [{}]", fmt::join(shape, ", "));
  }
  Shape strides(shape.size());
  auto stride = static_cast<std::int64_t>(type.item_size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return {workshop_,
          graph.add_node(Kind::Array,
                         {dtype.id(), numbers_tuple(shape), numbers_tuple(strides),
                          graph.add_int(0), graph.add_buffer(Kind::Buffer, Buffer::over(memory))})};
}

Part Maker::array(const std::vector<double>& numbers, const std::optional<Shape>& shape,
                  std::string_view code) const {
  const Part type = dtype(code);
  const std::string own = type.dtype();
  const Memory memory = allocate(numbers.size(), width_of(own));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    write_number(&memory.bytes[i * width_of(own)], own, numbers[i]);
  }
  return array_over(memory, type, shape_for(numbers.size(), shape));
}

Part Maker::integers(const std::vector<std::int64_t>& numbers, const std::optional<Shape>& shape,
                     std::string_view code) const {
  const Part type = dtype(code);
  const std::string own = type.dtype();
  const Memory memory = allocate(numbers.size(), width_of(own));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    write_integer(&memory.bytes[i * width_of(own)], own, numbers[i]);
  }
  return array_over(memory, type, shape_for(numbers.size(), shape));
}

Part Maker::filled(const Shape& shape, double number, std::string_view code) const {
  workshop_.ledger.charge(count_of(shape) * sizeof(double));
  return array(std::vector(count_of(shape), number), shape, code);
}

Part Maker::objects(const std::vector<Given>& items, const std::optional<Shape>& shape) const {
  std::vector<Given> parts{dtype("|O"),
                           Part(workshop_, numbers_tuple(shape_for(items.size(), shape)))};
  parts.insert(parts.end(), items.begin(), items.end());
  return holder(Kind::ObjectArray, parts);
}

Part Maker::taken(const Part& array, const std::vector<std::int64_t>& positions,
                  const std::optional<Shape>& shape) const {
  const std::int64_t size = array.value().size();
  for (const std::int64_t position : positions) {
    if (position < 0 || position >= size)
      unchecked("it refers to element {} of {}", position, size);
  }
  const DTypeNode type = ArrayNode(workshop_.graph, array.id()).dtype();
  if (type.has(DTypeNode::kHoldsObjects)) {
    const auto items = array.items();
    std::vector<Given> chosen;
    chosen.reserve(positions.size());
    for (const std::int64_t position : positions) {
      chosen.emplace_back(items[static_cast<std::size_t>(position)]);
    }
    return objects(chosen, shape);
  }
  const Elements elements(array.value());
  const Memory memory = allocate(positions.size(), type.item_size());
  std::byte* next = memory.bytes.data();
  for (const std::int64_t position : positions) {
    next = std::copy_n(elements.address(position), type.item_size(), next);
  }
  return array_over(memory, {workshop_, type.id()}, shape_for(positions.size(), shape));
}

Part Maker::reshaped(const Part& array, const Shape& shape) const {
  workshop_.ledger.charge(count_of(array.shape()) * sizeof(std::int64_t));
  std::vector<std::int64_t> positions(count_of(array.shape()));
  std::iota(positions.begin(), positions.end(), 0);
  return taken(array, positions, shape);
}

Part Maker::transposed(const Part& array) const {
  const Shape shape = array.shape(2);
  workshop_.ledger.charge(count_of(shape) * sizeof(std::int64_t));
  std::vector<std::int64_t> positions(count_of(shape));
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[static_cast<std::size_t>(i)] = i % shape[0] * shape[1] + i / shape[0];
  }
  return taken(array, positions, Shape{shape[1], shape[0]});
}

Part Maker::instance(How how, std::string_view module, std::string_view name, NodeId args) const {
  const NodeId id = workshop_.graph.add_node(
      Kind::Object,
      {workshop_.global(module, name), kNone, args, kNone, kNone, kNone, kNone, kNone},
      static_cast<std::uint8_t>(how));
  workshop_.enrol(id, false);
  if (is_compat_module(module)) workshop_.kept.push_back(id);
  return {workshop_, id};
}

Part Maker::object(std::string_view module, std::string_view name,
                   const Attributes& attributes) const {
  Part made = instance(How::New, module, name, kNone);
  if (!attributes.empty()) {
    made.set_slot(ObjectNode::kState, dict({attributes.begin(), attributes.end()}));
  }
  return made;
}

Part Maker::estimator(std::string_view module, std::string_view name, Attributes attributes) const {
  attributes.emplace_back(kVersionKey, workshop_.current.version);
  Part made = object(module, name, attributes);
  workshop_.made.back().is_estimator = true;
  return made;
}

Part Maker::call(std::string_view module, std::string_view name,
                 const std::vector<Given>& args) const {
  return instance(How::Call, module, name, args.empty() ? kNone : tuple(args).id());
}

}  // namespace firkin::migration
