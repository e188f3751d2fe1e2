#include "pickle/libraries/pyarrow.h"

#include <algorithm>
#include <numeric>

#include "graph/byte_io.h"
#include "pickle/libraries/libraries.h"

// Arrow pickles its buffers as they are, with whatever a slice or a null hides, and unpickles them
// unchecked. The adapter takes only the rows that are there, so they are gathered here.

namespace firkin::pickle {
namespace {

using Rows = std::vector<std::int64_t>;

constexpr std::pair<std::string_view, std::string_view> kTypeClasses[] = {
    {"type_for_alias", "DataType"},    {"field", "Field"},
    {"timestamp", "TimestampType"},    {"time32", "Time32Type"},
    {"time64", "Time64Type"},          {"duration", "DurationType"},
    {"binary", "FixedSizeBinaryType"}, {"decimal32", "Decimal32Type"},
    {"decimal64", "Decimal64Type"},    {"decimal128", "Decimal128Type"},
    {"decimal256", "Decimal256Type"},  {"list_", "ListType"},
    {"large_list", "LargeListType"},   {"map_", "MapType"},
    {"struct", "StructType"},          {"dictionary", "DictionaryType"}};

void data_type(const Form& type) {
  auto args = type.arguments(1, 4);
  const std::string factory = type.class_name();
  if (factory == "struct") args = args[0].items();
  for (const auto& [name, cls] : kTypeClasses) {
    if (name != factory) continue;
    type.adapt("pyarrow.lib", name == "list_" && args.size() == 2 ? "FixedSizeListType" : cls,
               "pyarrow.type", {{"arguments", type.add_tuple(args)}});
  }
}

/// The name of a plain type, such as "int8", or the class of another.
std::string name_of(const Form& type) {
  if (!type.is_adapted("pyarrow.type")) unknown_form();
  const bool is_plain = type.class_name() == "DataType";
  return is_plain ? type.field("arguments").items(1, 1)[0].text() : type.class_name();
}

std::int64_t width_of(const Form& type) {
  constexpr std::pair<std::string_view, std::int64_t> kWidths[] = {
      {"int8 uint8", 1},
      {"int16 uint16 halffloat", 2},
      {"int32 uint32 float date32 time32 Time32Type Decimal32Type", 4},
      {"int64 uint64 double date64 time64 duration timestamp Time64Type DurationType "
       "TimestampType Decimal64Type",
       8},
      {"Decimal128Type month_day_nano_interval", 16},
      {"Decimal256Type", 32}};
  const std::string name = name_of(type);
  if (name == "FixedSizeBinaryType") return type.field("arguments").items(1, 1)[0].integer();
  for (const auto& [names, width] : kWidths) {
    if (is_word_of(name.substr(0, name.find('[')), names)) return width;
  }
  unknown_form();
}

/// `(type, length, null count, offset, buffers, children, dictionary)`
class ArrayData {
 public:
  ArrayData(const Form& data, int depth) : parts_(data.items(7, 7)), depth_(depth) {
    constexpr int kMaxDepth = 32;
    if (depth > kMaxDepth) unknown_form();
    if (length() < 0 || offset() < 0 || offset() > INT64_MAX / 2 - length()) {
      invalid("an Arrow array has {} rows from {}", length(), offset());
    }
  }

  NodeId whole() const {
    Rows rows;
    append_range(rows, 0, length());
    return gather(rows, parts_[0]);
  }

 private:
  Draft& draft() const { return parts_[0].draft(); }
  std::int64_t length() const { return parts_[1].integer(); }
  std::int64_t offset() const { return parts_[3].integer(); }

  void append_range(Rows& rows, std::int64_t begin, std::int64_t end) const {
    const auto count = static_cast<std::uint64_t>(end - begin);
    draft().budget().spend_bytes(std::min(count, UINT64_MAX / 16) * 16);
    rows.resize(rows.size() + count);
    std::iota(rows.end() - static_cast<std::ptrdiff_t>(count), rows.end(), begin);
  }

  std::string_view buffer(std::size_t index) const {
    const Form held = parts_[4].items(index + 1, 3)[index];
    if (held.is_none()) return {};
    if (!held.is_a("pyarrow", "py_buffer")) unknown_form();
    return held.arguments(1, 1)[0].bytes();
  }

  static std::string_view slice(std::string_view bytes, std::int64_t index, std::int64_t width) {
    if (width < 0 || (width > 0 && index >= std::ssize(bytes) / width)) {
      invalid("an Arrow array reaches outside its buffer");
    }
    return bytes.substr(static_cast<std::size_t>(index * width), static_cast<std::size_t>(width));
  }

  static bool bit(std::string_view bits, std::int64_t index) {
    return (slice(bits, index / 8, 1)[0] >> index % 8 & 1) != 0;
  }

  /// Calls `visit(begin, end)` for each of these strings or lists, and returns their lengths.
  template <class Visit>
  NodeId spans(const Rows& places, bool is_large, const Visit& visit) const {
    const std::string_view offsets = buffer(1);
    const auto at = [&](std::int64_t index) -> std::int64_t {
      const std::byte* bytes = as_bytes(slice(offsets, index, is_large ? 8 : 4)).data();
      return is_large ? load<std::int64_t>(bytes) : load<std::int32_t>(bytes);
    };
    Rows lengths;
    for (const std::int64_t place : places) {
      if (at(place) < 0 || at(place + 1) < at(place)) invalid("an Arrow array's offsets fall");
      visit(at(place), at(place + 1));
      lengths.push_back(at(place + 1) - at(place));
    }
    return add_numbers(draft(), "<u8", lengths);
  }

  NodeId child(const Form& data, const Rows& rows) const {
    const ArrayData inner(data, depth_ + 1);
    return inner.gather(rows, inner.parts_[0]);
  }

  /// The adapter's array of these rows, when they are read as `type`.
  NodeId gather(const Rows& rows, const Form& type) const;
  /// `places` count from the start of the buffers, and none of them is null.
  Draft::Fields contents(const Rows& places, const Form& type) const;

  std::vector<Form> parts_;
  int depth_;
};

NodeId ArrayData::gather(const Rows& rows, const Form& type) const {
  draft().budget().spend_values(1);
  draft().budget().spend_bytes(16 * rows.size());
  const bool all_null = name_of(type) == "null";
  const std::string_view valid = all_null || parts_[2].integer() == 0 ? "" : buffer(0);
  const std::int64_t first = offset();
  const std::int64_t count = length();
  Rows places;
  std::vector<std::uint8_t> missing;
  for (const std::int64_t row : rows) {
    if (row >= count) invalid("an Arrow array of {} rows is asked for row {}", count, row);
    missing.push_back(all_null || (!valid.empty() && !bit(valid, first + row)) ? 1 : 0);
    if (missing.back() == 0) places.push_back(first + row);
  }
  Draft::Fields fields = contents(places, type);
  fields.emplace_back("type", type);
  fields.emplace_back("missing",
                      places.size() == rows.size() ? kNone : add_numbers(draft(), "|b1", missing));
  fields.emplace_back("count", type.add_int(std::ssize(places)));
  return draft().adapted(draft().global("pyarrow.lib", "Array"), "pyarrow.array", fields);
}

Draft::Fields ArrayData::contents(const Rows& places, const Form& type) const {
  const std::string name = name_of(type);
  const bool is_large = name.starts_with("large_") || name == "LargeListType";
  NodeId data = kNone;
  NodeId lengths = kNone;
  std::vector<NodeId> children;
  std::string bytes;
  Rows inner;
  if (is_word_of(name, "string binary large_string large_binary")) {
    const std::string_view text = buffer(2);
    lengths = spans(places, is_large, [&](std::int64_t begin, std::int64_t end) {
      if (end > std::ssize(text)) invalid("an Arrow string reaches outside its buffer");
      draft().budget().spend_bytes(static_cast<std::uint64_t>(end - begin));
      bytes.append(text.begin() + begin, text.begin() + end);
    });
    data = add_numbers(draft(), "|u1", bytes, {std::ssize(bytes)});
  } else if (is_word_of(name, "ListType LargeListType MapType")) {
    lengths =
        spans(places, is_large, [&](auto begin, auto end) { append_range(inner, begin, end); });
    children = {child(parts_[5].items(1, 1)[0], inner)};
  } else if (name == "FixedSizeListType") {
    const std::int64_t size = type.field("arguments").items(2, 2)[1].integer();
    for (const std::int64_t place : places) {
      if (size < 0 || size > INT64_MAX / (place + 1)) invalid("an Arrow list has {} items", size);
      append_range(inner, place * size, (place + 1) * size);
    }
    children = {child(parts_[5].items(1, 1)[0], inner)};
  } else if (name == "StructType") {
    for (const Form& column : parts_[5].items()) children.push_back(child(column, places));
  } else if (name == "DictionaryType") {
    const Form index_type = type.field("arguments").items(3, 3)[0];
    width_of(index_type);
    for (const std::int64_t place : places) inner.push_back(place - offset());
    children = {gather(inner, index_type), ArrayData(parts_[6], depth_ + 1).whole()};
  } else if (name == "bool") {
    const std::string_view bits = buffer(1);
    for (const std::int64_t place : places) bytes += bit(bits, place) ? '\1' : '\0';
    data = add_numbers(draft(), "|b1", bytes, {std::ssize(bytes)});
  } else if (name != "null") {
    const std::int64_t width = width_of(type);
    const std::string_view items = buffer(1);
    for (const std::int64_t place : places) {
      const std::string_view item = slice(items, place, width);
      draft().budget().spend_bytes(item.size());
      bytes += item;
    }
    data = add_numbers(draft(), "|u1", bytes, {std::ssize(bytes)});
  }
  return {{"data", data}, {"lengths", lengths}, {"children", draft().tuple(children)}};
}

void array(const Form& value) {
  value.draft().replace(value, ArrayData(value.arguments(1, 1)[0], 0).whole());
}

void chunked_array(const Form& value) {
  const auto chunks = value.arguments(1, 2)[0].items(1, SIZE_MAX);
  value.adapt("pyarrow.lib", "ChunkedArray", "pyarrow.chunks",
              {{"chunks", value.add_tuple(chunks)}});
}

}  // namespace

NodeId as_chunks(const Form& array) {
  if (!array.is_adapted("pyarrow.array")) return array;
  Draft& draft = array.draft();
  return draft.adapted(draft.global("pyarrow.lib", "ChunkedArray"), "pyarrow.chunks",
                       {{"chunks", draft.tuple({array})}});
}

Draft::Fields arrow_strings(const Form& array) {
  Draft& draft = array.draft();
  const auto bytes_of = [&](const Form& numbers) {
    if (!numbers.is(Kind::Array)) unknown_form();
    const Buffer& buffer = *draft.graph().buffer(ArrayNode(draft.graph(), numbers).storage());
    draft.budget().spend_bytes(buffer.size());
    return as_text(buffer.stable_memory().bytes);
  };
  std::string text;
  std::string missing;
  Rows lengths;
  // Only `gather` makes such chunks, so their parts agree.
  for (const Form& chunk : array.at(as_chunks(array)).field("chunks").items()) {
    if (!chunk.is_adapted("pyarrow.array")) unknown_form();
    if (!is_word_of(name_of(chunk.field("type")), "string large_string")) unknown_form();
    text += bytes_of(chunk.field("data"));
    const Rows present = chunk.field("lengths").integers();
    const Form mask = chunk.field("missing");
    const std::string flags =
        mask.is_none() ? std::string(present.size(), '\0') : std::string(bytes_of(mask));
    auto next = present.begin();
    for (const char is_missing : flags) lengths.push_back(is_missing != 0 ? 0 : *next++);
    missing += flags;
  }
  const bool any_missing = missing.find('\1') != missing.npos;
  return {
      {"text", add_numbers(draft, "|u1", text, {std::ssize(text)})},
      {"lengths", add_numbers(draft, "<u8", lengths)},
      {"missing", any_missing ? add_numbers(draft, "|b1", missing, {std::ssize(missing)}) : kNone}};
}

void add_pyarrow(Table& table) {
  for (const auto& type : kTypeClasses) table.rule<data_type>("pyarrow.lib", type.first);
  table.taken_in("pyarrow.lib", "py_buffer");
  table.rule<array>("pyarrow.lib", "_restore_array");
  table.rule<chunked_array>("pyarrow.lib", "chunked_array");
}

}  // namespace firkin::pickle
