#include "predict/reading.h"

#include <algorithm>
#include <cmath>

#include "graph/describe.h"
#include "graph/text.h"
#include "models/sparse.h"
#include "policy/catalog.h"
#include "predict/scalars.h"

namespace firkin::predict {
namespace {

void check_methods_are_its_own(const Value& object, const Entry& entry) {
  const Graph& graph = object.graph();
  const NodeId state = ObjectNode(graph, object.id()).state;
  if (graph.kind(state) != Kind::Dict) return;
  const auto pairs = graph.children(state);
  object.ledger().charge(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (graph.kind(pairs[i]) != Kind::Str) continue;
    const std::string_view key = graph.text(pairs[i]);
    if (entry.fields.contains(key)) continue;
    for (const Words* members : entry.members) {
      if (members->contains(key)) unchecked("its attribute {} hides its class's", printable(key));
    }
  }
}

Table sparse_matrix(const Value& value) {
  const CompressedMatrix lines(value);
  const Numbers data = numbers(lines.data());
  const bool by_column = value.class_name().starts_with("csc_");
  const auto length =
      static_cast<std::size_t>(lines.shape().at(by_column ? 0 : lines.shape().size() - 1));
  Table made = sparse_table(length, type_of(lines.data()));
  value.ledger().charge(length * sizeof(double));
  std::vector<std::pair<std::int64_t, double>> entries;
  for (std::int64_t line = 0; line < lines.lines(); ++line) {
    entries.clear();
    for (auto at = lines.begin(line); at < lines.end(line); ++at)
      entries.emplace_back(lines.index(at), data[at]);
    add_row(made, entries);
  }
  made.flat = lines.shape().size() == 1;
  return by_column ? transposed(made) : made;
}

NumberType type_named(std::string_view name, const Value& value) {
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  if (is_any({"float64", "float", "double", "float_"})) return NumberType::Float64;
  if (is_any({"float32", "single"})) return NumberType::Float32;
  if (is_any({"bool", "bool_"})) return NumberType::Bool;
  if (is_any({"int8", "uint8", "int16", "uint16"})) return NumberType::SmallInteger;
  if (is_any({"int", "int32", "int64", "uint32", "uint64", "intc", "longlong", "long"}))
    return NumberType::Integer;
  value.unexpected("float32, float64 or an integer type");
}

}  // namespace

std::string global_name(const Value& value) {
  return value.kind() == Kind::Global ? GlobalNode(value.graph(), value.id()).dotted() : "";
}

std::string class_of(const Value& object) {
  const Graph& graph = object.graph();
  if (object.kind() != Kind::Object)
    unchecked("it is {}, and not a model", describe(graph, object.id()));
  const ObjectNode node(graph, object.id());
  const Entry* entry = nullptr;
  if (graph.kind(node.callee) == Kind::Global) {
    const GlobalNode global(graph, node.callee);
    entry = find_entry(global.module, global.name);
  }
  const std::string package = entry ? entry->module.substr(0, entry->module.find('.')) : "";
  const bool is_booster = package == "xgboost" || package == "lightgbm";
  if (!is_booster && package != "sklearn" && package != "firkin")
    unchecked("{} has no native form", printable(maker_name(graph, object.id())));
  if (entry->how != node.how || node.setter != kNone)
    unchecked("it was not saved as its class saves itself");
  check_methods_are_its_own(object, *entry);
  return is_booster ? package + "." + entry->name : entry->name;
}

double real(const Value& value) { return numbers(value, 1)[0]; }

std::size_t whole(const Value& value) {
  numbers(value, 1);
  return positions(value, INT32_MAX)[0];
}

bool truth(const std::optional<Value>& value) {
  return value && !value->is_none() && real(*value) != 0;
}

Numbers numbers(const Value& value) {
  Numbers found;
  for_each_scalar(value, [&](const Scalar& scalar) {
    if (!scalar.is_number()) value.unexpected("numbers");
    found.push_back(scalar.number);
  });
  return found;
}

Numbers numbers(const Value& value, std::size_t count) {
  Numbers found = numbers(value);
  if (found.size() != count)
    invalid("{} has {} values instead of {}", value.name(), found.size(), count);
  return found;
}

Numbers spread(const Value& value, std::size_t count) {
  const Numbers found = numbers(value);
  value.ledger().charge(count * sizeof(double));
  return found.size() == 1 ? Numbers(count, found[0]) : numbers(value, count);
}

Positions positions(const Value& value, std::size_t end) {
  Positions found;
  for (const double number : numbers(value)) {
    if (!(number >= 0 && number < static_cast<double>(end)) || number != std::floor(number))
      invalid("{} holds {}, which is not a whole number below {}", value.name(), number, end);
    found.push_back(static_cast<std::size_t>(number));
  }
  return found;
}

Positions set_in(const Value& mask, std::size_t count) {
  const Numbers flags = numbers(mask, count);
  Positions found;
  for (std::size_t i = 0; i < count; ++i) {
    if (flags[i] != 0) found.push_back(i);
  }
  return found;
}

Table matrix(const Value& value) {
  if (value.class_name().starts_with("csr_") || value.class_name().starts_with("csc_"))
    return sparse_matrix(value);
  const auto shape = value.shape();
  if (shape.empty() || shape.size() > 2) value.unexpected("a matrix");
  // An array with no elements could otherwise claim any number of rows or columns.
  for (const std::int64_t extent : shape)
    value.ledger().charge(std::min<std::uint64_t>(extent, 1ULL << 56) * sizeof(double));
  Table made;
  made.values = numbers(value, static_cast<std::size_t>(value.size()));
  made.flat = shape.size() == 1;
  made.rows = made.flat ? 1 : shape[0];
  made.columns = shape.back();
  made.type = type_of(value);
  return made;
}

Table targets(const Value& value, std::size_t rows) {
  if (!value.is_array()) value.unexpected("an array");
  Table made = matrix(value);
  if (made.flat) std::swap(made.rows, made.columns);
  if (made.rows != rows || made.columns == 0)
    invalid("{} is {} by {}, but there are {} rows", value.name(), made.rows, made.columns, rows);
  return made;
}

NumberType type_of(const Value& value) {
  const Graph& graph = value.graph();
  switch (value.kind()) {
    case Kind::Array:
    case Kind::Scalar:
      return type_named(DTypeNode(graph, graph.child(value.id(), 0)).name(), value);
    case Kind::DType:
      return type_named(DTypeNode(graph, value.id()).name(), value);
    case Kind::Global:
      return type_named(GlobalNode(graph, value.id()).name, value);
    case Kind::Str:
      return type_named(value.text(), value);
    default:
      return NumberType::Float64;
  }
}

}  // namespace firkin::predict
