#include <fmt/core.h>

#include <charconv>

#include "graph/text.h"
#include "pickle/line_endings.h"
#include "pickle/literals.h"
#include "pickle/machine.h"

namespace firkin::pickle {

void Machine::step_value(Op op) {
  switch (op) {
    case Op::None:
      return push(kNone);
    case Op::NewTrue:
      return push(kTrue);
    case Op::NewFalse:
      return push(kFalse);
    case Op::BinInt:
      return push(graph_.add_int(input_.fixed<std::int32_t>()));
    case Op::BinInt1:
      return push(graph_.add_int(input_.fixed<std::uint8_t>()));
    case Op::BinInt2:
      return push(graph_.add_int(input_.fixed<std::uint16_t>()));
    case Op::Long1:
      return push(read_long(input_.fixed<std::uint8_t>()));
    case Op::Long4:
      return push(read_long(signed_length()));
    case Op::Int: {
      const std::string_view digits = line();
      return push(digits == "00"   ? kFalse
                  : digits == "01" ? kTrue
                                   : add_decimal_int(draft_, digits));
    }
    case Op::Long: {
      const std::string_view digits = line();
      return push(add_decimal_int(
          draft_, digits.substr(0, digits.size() - (digits.ends_with('L') ? 1 : 0))));
    }
    case Op::Float:
      return push(graph_.add_float(parse_float(line())));
    case Op::BinFloat:
      return push(graph_.add_float(
          std::bit_cast<double>(__builtin_bswap64(input_.fixed<std::uint64_t>()))));

    // Python before 3.8 left a carriage return in such a line as it was.
    case Op::Unicode:
      return push(graph_.add_str(unescape_unicode(input_.line())));
    case Op::ShortBinUnicode:
      return push(read_str(input_.fixed<std::uint8_t>()));
    case Op::BinUnicode:
      return push(read_str(input_.fixed<std::uint32_t>()));
    case Op::BinUnicode8:
      return push(read_str(input_.fixed<std::uint64_t>()));
    case Op::ShortBinBytes:
      return push(read_text(Kind::Bytes, input_.fixed<std::uint8_t>()));
    case Op::BinBytes:
      return push(read_text(Kind::Bytes, input_.fixed<std::uint32_t>()));
    case Op::BinBytes8:
      return push(read_text(Kind::Bytes, input_.fixed<std::uint64_t>()));
    case Op::ByteArray8:
      return push(read_text(Kind::ByteArray, input_.fixed<std::uint64_t>()));
    case Op::String:
      return push(python2_str(unquote(line())));
    case Op::ShortBinString:
      return push(read_python2_str(input_.fixed<std::uint8_t>()));
    case Op::BinString:
      return push(read_python2_str(signed_length()));
    default:
      throw_bad_pickle(fmt::format("0x{:02x} is not an opcode", static_cast<unsigned>(op)));
  }
}

std::string_view Machine::line() {
  const std::string_view text = input_.line();
  if (text.ends_with('\r')) throw LineEndingError();
  return text;
}

std::uint64_t Machine::line_number() {
  const std::string_view digits = line();
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), number);
  if (parsed.ec != std::errc() || parsed.ptr != digits.end()) {
    throw_bad_pickle(quoted(digits) + " is not a place in the memo");
  }
  return number;
}

std::uint64_t Machine::signed_length() {
  const auto size = input_.fixed<std::int32_t>();
  if (size < 0) throw_bad_pickle("a length is negative");
  return static_cast<std::uint64_t>(size);
}

NodeId Machine::read_long(std::uint64_t size) {
  if (size < Graph::kLongText) return add_binary_int(draft_, input_.take(size));
  return add_binary_int(draft_, as_text(input_.take_memory(size).bytes));
}

NodeId Machine::read_text(Kind kind, std::uint64_t size) {
  if (size < Graph::kLongText) return graph_.add_text(kind, input_.take(size));
  return graph_.add_buffer(kind, input_.take_buffer(size));
}

NodeId Machine::read_str(std::uint64_t size) {
  const NodeId id = read_text(Kind::Str, size);
  if (!is_utf8(graph_.text(id))) throw_bad_pickle("a string is not UTF-8");
  return id;
}

NodeId Machine::read_python2_str(std::uint64_t size) {
  if (size < Graph::kLongText) return python2_str(input_.take(size));
  const Memory memory = input_.take_memory(size);
  const Kind kind = is_utf8(as_text(memory.bytes)) ? Kind::Str : Kind::Bytes;
  return from_python2(graph_.add_buffer(kind, Buffer::over(memory)));
}

NodeId Machine::python2_str(std::string_view bytes) {
  return from_python2(graph_.add_text(is_utf8(bytes) ? Kind::Str : Kind::Bytes, bytes));
}

NodeId Machine::from_python2(NodeId id) {
  reading_.clues.python2 = true;
  draft_.mark_python2_str(id);
  return id;
}

}  // namespace firkin::pickle
