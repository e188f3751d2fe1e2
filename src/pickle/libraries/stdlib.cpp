#include <algorithm>

#include "graph/byte_io.h"
#include "pickle/libraries/libraries.h"
#include "pickle/literals.h"

namespace firkin::pickle {
namespace {

/// Dates and times are packed into bytes, which Python 2 calls a `str`.
void packed_time(const Form& time) {
  const auto args = time.arguments(1, 2);
  if (args[0].is(Kind::Bytes)) return;
  const auto packed = time.draft().as_bytes(args[0]);
  if (!packed) unknown_form();
  std::vector<NodeId> made(args.begin(), args.end());
  made[0] = *packed;
  time.draft().remake(time, How::Call, time.callee(), made);
}

void struct_time(const Form& time) {
  const auto args = time.arguments(2, 2);
  Attributes extra(args[1]);
  extra.set_default("tm_zone", kNone);
  extra.set_default("tm_gmtoff", kNone);
  time.draft().remake(time, How::Call, time.callee(), {args[0], extra.dict()});
}

void fraction(const Form& value) {
  std::vector<Form> terms = value.arguments(1, 2);
  if (terms.size() == 1) {
    const std::string text = terms[0].text();
    const std::size_t slash = text.find('/');
    if (text.find_first_not_of("-/0123456789") != text.npos) unknown_form();
    const auto term = [&](const std::string& digits) {
      return value.at(add_decimal_int(value.draft(), digits));
    };
    terms = {term(text.substr(0, slash)), term(slash == text.npos ? "1" : text.substr(slash + 1))};
  }
  value.adapt("fractions", "Fraction", "stdlib.fraction",
              {{"numerator", terms[0]}, {"denominator", terms[1]}});
}

void counter(const Form& value) {
  const Form counts = value.arguments(1, 1)[0];
  if (!counts.is(Kind::Dict)) unknown_form();
  Draft& draft = value.draft();
  value.adapt("collections", "Counter", "stdlib.counter", {},
              draft.tuple({counts, draft.dict({})}));
}

/// Python 2 passes the items to the constructor.
void deque(const Form& value) {
  const auto args = value.slot(ObjectNode::kArgs).items(0, 2);
  if (args.empty() || !args[0].is(Kind::List)) return;
  value.arguments(1, 2);
  Draft& draft = value.draft();
  const auto items = args[0].items();
  const bool is_bounded = args.size() == 2 && !args[1].is_none();
  draft.remake(value, How::Call, value.callee(),
               is_bounded ? std::vector<NodeId>{draft.tuple({}), args[1]} : std::vector<NodeId>{});
  if (!items.empty()) draft.graph().set_child(value, ObjectNode::kItems, value.add_tuple(items));
}

void path(const Form& value) {
  const std::string type = value.class_name();
  const bool is_windows = type.find("Windows") != type.npos;
  const std::string_view separators = is_windows ? "/\\" : "/";
  std::string text;
  for (const Form& argument : value.arguments(0, SIZE_MAX)) {
    const std::string part = argument.text();
    if (part.empty()) continue;
    // A root or a drive discards some of what came before it.
    const bool restarts = part.find_first_of(separators) == 0 || (is_windows && part[1] == ':');
    if (restarts && is_windows && !text.empty()) unknown_form();
    if (restarts) text.clear();
    const bool is_drive = is_windows && text.size() == 2 && text[1] == ':';
    if (!text.empty() && !is_drive && separators.find(text.back()) == text.npos) text += '/';
    text += part;
  }
  value.adapt("pathlib", type, "stdlib.path", {{"text", value.add_text(text)}});
}

void pattern(const Form& value) {
  constexpr std::int64_t kLocale = 4, kUnicode = 32, kAscii = 256;
  const auto args = value.arguments(2, 2);
  NodeId source = args[0];
  std::int64_t flags = args[1].integer();
  if (value.draft().is_python2_str(source)) {
    // Beyond ASCII, such a pattern matched single bytes.
    const auto is_ascii = [](unsigned char letter) { return letter < 128; };
    if (!std::ranges::all_of(args[0].bytes(), is_ascii)) source = *value.draft().as_bytes(source);
  }
  // Python 3 gives every text pattern one of these flags. In Python 2, `\w` was ASCII by default.
  if (value.at(source).is(Kind::Str) && (flags & (kLocale | kUnicode | kAscii)) == 0)
    flags |= kAscii;
  value.adapt("re", "Pattern", "stdlib.pattern",
              {{"pattern", source}, {"flags", value.add_int(flags)}});
}

void adapt_array(const Form& value, const std::string& code, std::int64_t width, NodeId data) {
  value.adapt(
      "array", "array", "stdlib.array",
      {{"typecode", value.add_text(code)}, {"itemsize", value.add_int(width)}, {"data", data}});
}

/// `_array_reconstructor(cls, typecode, format, bytes)`
void array_of_bytes(const Form& value) {
  // By format, the width of an item. 0 marks those that are big-endian, and UTF-16.
  constexpr std::int64_t kWidths[] = {1, 1, 2, 0, 2, 0, 4, 0, 4, 0, 8,
                                      0, 8, 0, 4, 0, 8, 0, 0, 0, 4};
  const auto args = value.arguments(4, 4);
  const auto format = static_cast<std::uint64_t>(args[2].integer());
  if (!args[0].is_a("array", "array") || format >= std::size(kWidths) || kWidths[format] == 0) {
    unknown_form();
  }
  std::string code = args[1].text();
  // A long has four bytes on Windows.
  if (kWidths[format] == 4 && (code == "l" || code == "L")) code = code == "l" ? "i" : "I";
  adapt_array(value, code, kWidths[format], args[3]);
}

/// Below protocol 3, the items are a list.
void array_of_items(const Form& value) {
  constexpr std::string_view kCodes = "bBhHiIlLqQfdu";
  constexpr std::string_view kWidths = "1122448888484";
  const auto args = value.arguments(2, 2);
  const std::string code = args[0].text();
  if (code.size() != 1 || kCodes.find(code) == kCodes.npos) unknown_form();
  const auto width = static_cast<std::size_t>(kWidths[kCodes.find(code)] - '0');
  ByteWriter data;
  for (const Form& item : args[1].items()) {
    if (code == "d") {
      data.fixed(item.number());
    } else if (code == "f") {
      data.fixed(static_cast<float>(item.number()));
    } else if (code == "u") {
      for (const char32_t letter : to_utf32(item.text())) data.fixed(letter);
    } else if (item.is(Kind::BigInt) && width == 8 && item.graph().text_size(item) == 9) {
      data.put(as_bytes(item.graph().text(item).substr(0, 8)));
    } else {
      const std::int64_t number = item.integer();
      data.put(std::as_bytes(std::span(&number, 1)).first(width));
    }
  }
  adapt_array(value, code, static_cast<std::int64_t>(width),
              value.graph().add_text(Kind::Bytes, data.release()));
}

}  // namespace

void add_stdlib(Table& table) {
  table.move("_decimal _pydecimal cdecimal", "Decimal", "decimal");
  table.move("pathlib._local pathlib2", "", "pathlib");
  table.rule<packed_time>("datetime", "date datetime time");
  table.rule<struct_time>("time", "struct_time");
  table.rule<fraction>("fractions", "Fraction");
  table.rule<counter>("collections", "Counter");
  table.rule<deque>("collections", "deque");
  table.rule<path>("pathlib", "PosixPath PurePosixPath PureWindowsPath WindowsPath");
  table.rule<pattern>("re sre", "_compile");
  table.rule<array_of_bytes>("array", "_array_reconstructor");
  table.rule<array_of_items>("array", "array");
}

}  // namespace firkin::pickle
