#include "models/number_kind.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin {
namespace {

using Read = double (*)(const std::byte*);

template <class T>
double read_as(const std::byte* at) {
  return static_cast<double>(load<T>(at));
}

double read_bfloat16(const std::byte* at) {
  return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(at)} << 16);
}

double read_half(const std::byte* at) {
  const auto bits = load<std::uint16_t>(at);
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double size = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                                     : std::ldexp(fraction + (exponent == 0 ? 0 : 1024),
                                                  std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

}  // namespace

NumberKind::NumberKind(const Graph& graph, NodeId dtype, std::string_view element) {
  static const std::map<std::string_view, Read> kReaders{
      {"bool", read_as<std::uint8_t>},    {"int8", read_as<std::int8_t>},
      {"int16", read_as<std::int16_t>},   {"int32", read_as<std::int32_t>},
      {"int64", read_as<std::int64_t>},   {"uint8", read_as<std::uint8_t>},
      {"uint16", read_as<std::uint16_t>}, {"uint32", read_as<std::uint32_t>},
      {"uint64", read_as<std::uint64_t>}, {"float16", read_half},
      {"float32", read_as<float>},        {"float64", read_as<double>}};
  const DTypeNode type(graph, dtype);
  const auto foreign = find_key(graph, type.slot(DTypeNode::kOptions), "type");
  if (foreign && graph.kind(*foreign) == Kind::Global) {
    name = printable(GlobalNode(graph, *foreign).name);
  } else if (type.letter() == 'V' && !element.empty()) {
    name = printable(element);
  } else {
    name = type.name();
    if (const auto found = kReaders.find(name); found != kReaders.end()) read = found->second;
  }
  if (name == "bfloat16" && type.item_size() == 2) read = read_bfloat16;
}

}  // namespace firkin
