#include "graph/describe.h"

#include <fmt/format.h>

#include <array>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin {
namespace {

template <class Float>
std::string describe_real(Float value) {
  std::string text = fmt::format("{}", value);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

std::string describe_scalar(const Graph& graph, NodeId id) {
  const DTypeNode dtype(graph, graph.child(id, 0));
  if (dtype.item_size() > 64) return dtype.name() + " scalar";
  const std::byte* data = as_bytes(graph.text(graph.child(id, 1))).data();
  const std::string_view code = dtype.code();
  if (code == "<f8") return describe_real(load<double>(data));
  if (code == "<f4") return describe_real(load<float>(data));
  if (code == "<i8") return fmt::to_string(load<std::int64_t>(data));
  if (code == "<i4") return fmt::to_string(load<std::int32_t>(data));
  if (code == "|b1") return data[0] == std::byte{0} ? "False" : "True";
  return dtype.name() + " scalar";
}

std::string counted(const char* kind, std::size_t count) {
  return count == 0 ? fmt::format("empty {}", kind) : fmt::format("{} of {}", kind, count);
}

std::string describe_code(const CodeNode& code) {
  constexpr std::array kForms{"function", "class", "module", "variable", "bytecode", "bytecode"};
  if (code.form == CodeNode::Form::Cell) return "<variable>";
  return fmt::format("<{} {}>", kForms.at(static_cast<std::size_t>(code.form)),
                     printable(code.dotted()));
}

}  // namespace

std::string maker_name(const Graph& graph, NodeId id) {
  const ObjectNode object(graph, id);
  if (graph.kind(object.callee) == Kind::Object) return "the result of a call";
  std::string name = graph.kind(object.callee) == Kind::Code
                         ? CodeNode(graph, object.callee).dotted()
                         : GlobalNode(graph, object.callee).dotted();
  if (object.how == How::Method && object.via != kNone)
    name.append(".").append(graph.text(object.via));
  return name;
}

std::string describe(const Graph& graph, NodeId id) {
  const std::size_t count = graph.children(id).size();
  switch (graph.kind(id)) {
    case Kind::None:
      return "None";
    case Kind::False:
      return "False";
    case Kind::True:
      return "True";
    case Kind::Int:
      return fmt::to_string(graph.integer(id));
    case Kind::Float:
      return describe_real(graph.real(id));
    case Kind::Buffer:
      return "buffer of " + human_size(graph.buffer(id)->size());
    case Kind::BigInt:
      return "integer of " + human_size(graph.text_size(id));
    case Kind::Str:
      if (!graph.in_buffer(id)) return quoted(graph.text(id));
      return "text of " + human_size(graph.text_size(id));
    case Kind::Bytes:
      return "bytes, " + human_size(graph.text_size(id));
    case Kind::ByteArray:
      return "bytearray, " + human_size(graph.text_size(id));
    case Kind::List:
      return counted("list", count);
    case Kind::Tuple:
      return counted("tuple", count);
    case Kind::Set:
      return counted("set", count);
    case Kind::FrozenSet:
      return counted("frozenset", count);
    case Kind::Dict:
      return counted("dict", count / 2);
    case Kind::Global:
      return "<" + printable(GlobalNode(graph, id).dotted()) + ">";
    case Kind::DType:
      return "dtype " + DTypeNode(graph, id).name();
    case Kind::Scalar:
      return describe_scalar(graph, id);
    case Kind::Array:
    case Kind::ObjectArray: {
      const ArrayNode array(graph, id);
      return fmt::format("{} array [{}]", array.dtype().name(), fmt::join(array.shape(), ", "));
    }
    case Kind::Object:
      return printable(maker_name(graph, id));
    case Kind::Code:
      return describe_code(CodeNode(graph, id));
  }
  return "unknown node";
}

}  // namespace firkin
