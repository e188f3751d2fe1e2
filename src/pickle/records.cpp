#include "pickle/records.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "firkin/error.h"
#include "graph/byte_io.h"
#include "pickle/dtypes.h"
#include "pickle/literals.h"

namespace firkin::pickle {
namespace {

using Bytes = std::span<std::byte>;

void require(bool holds) {
  if (!holds) throw_bad_pickle("an element of a record array does not fit its dtype");
}

[[noreturn]] void throw_unsupported(const DTypeNode& dtype) {
  throw IncompatibleError(
      "firkin cannot read a pickled record array that has both objects and a field of " +
      dtype.name() + ". Load it with pickle, if you trust it, and save it with firkin.dump.");
}

template <class T>
void put(Bytes out, T value) {
  std::memcpy(out.data(), &value, std::min(out.size(), sizeof value));
}

/// The half that equals `value`, which came from one.
std::uint16_t to_half(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | 0x7e00);
  if (std::abs(value) > 65504) return static_cast<std::uint16_t>(sign | 0x7c00);
  const int exponent = std::max(value == 0 ? -14 : std::ilogb(value), -14);
  const auto digits = static_cast<int>(std::scalbn(std::abs(value), 10 - exponent));
  return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + digits));
}

class Packer {
 public:
  explicit Packer(Draft& draft) : draft_(draft), graph_(draft.graph()) {}

  /// Dtypes nest at most 32 deep, which bounds the recursion.
  void pack(const DTypeNode& dtype, NodeId item, Bytes out) {
    draft_.budget().spend_values(1);
    if (draft_.is(item, Kind::Scalar) || draft_.is(item, Kind::Array))
      return copy_raw(dtype, item, out);
    if (dtype.is_structured()) {
      const auto fields = dtype.fields();
      require(draft_.is(item, Kind::Tuple) && graph_.children(item).size() == fields.size());
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const DTypeNode field(graph_, fields[i].dtype);
        pack(field, graph_.child(item, i), out.subspan(fields[i].offset, field.item_size()));
      }
      return;
    }
    pack_value(dtype, item, out);
    if (dtype.code()[0] != '>') return;
    const std::size_t unit =
        dtype.letter() == 'U' ? 4 : out.size() / (dtype.letter() == 'c' ? 2 : 1);
    for (std::size_t at = 0; at < out.size(); at += unit)
      std::ranges::reverse(out.subspan(at, unit));
  }

 private:
  void copy_raw(const DTypeNode& dtype, NodeId item, Bytes out) const {
    const NodeId base = dtype.slot(DTypeNode::kBase);
    const DTypeNode wanted(graph_, base == kNone ? dtype.id() : base);
    if (DTypeNode(graph_, graph_.child(item, 0)).code() != wanted.code()) throw_unsupported(wanted);
    if (draft_.is(item, Kind::Scalar)) return copy(graph_.text(graph_.child(item, 1)), out);
    const ArrayNode array(graph_, item);
    require(array.is_c_contiguous() && graph_.buffer(array.storage())->size() == out.size());
    graph_.buffer(array.storage())->read(0, out);
  }

  static void copy(std::string_view bytes, Bytes out) {
    require(bytes.size() <= out.size());
    std::ranges::copy(as_bytes(bytes), out.begin());
  }

  void pack_value(const DTypeNode& dtype, NodeId item, Bytes out) {
    switch (dtype.letter()) {
      case 'b':
        require(item == kTrue || item == kFalse);
        return put(out, item == kTrue);
      case 'i':
      case 'u':
        if (draft_.is(item, Kind::BigInt)) return copy(graph_.text(item).substr(0, 8), out);
        return put(out, integer(item));
      case 'f':
        return pack_float(item, out);
      case 'c': {
        const auto parts = arguments(item, "builtins", "complex", 2);
        pack_float(parts[0], out.first(out.size() / 2));
        return pack_float(parts[1], out.last(out.size() / 2));
      }
      case 'U': {
        require(draft_.is(item, Kind::Str));
        const std::u32string text = to_utf32(graph_.text(item));
        return copy(as_text(std::as_bytes(std::span(text))), out);
      }
      case 'M':
      case 'm':
        return put(out, item == kNone                ? INT64_MIN
                        : draft_.is(item, Kind::Int) ? integer(item)
                                                     : ticks(dtype, item));
      default:
        if (!draft_.bytes(item)) throw_unsupported(dtype);
        return copy(graph_.text(item), out);
    }
  }

  std::int64_t integer(NodeId item) const {
    require(draft_.is(item, Kind::Int));
    return graph_.integer(item);
  }

  void pack_float(NodeId item, Bytes out) const {
    require(draft_.is(item, Kind::Float) && out.size() <= sizeof(double));
    const double value = graph_.real(item);
    if (out.size() == 2) return put(out, to_half(value));
    out.size() == 4 ? put(out, static_cast<float>(value)) : put(out, value);
  }

  std::vector<NodeId> arguments(NodeId item, std::string_view module, std::string_view name,
                                std::size_t count) {
    require(draft_.is_object(item, module, name));
    auto args = draft_.parts(graph_.child(item, ObjectNode::kArgs));
    require(args.size() == count);
    return args;
  }

  /// A date, datetime or timedelta in the unit of `dtype`.
  std::int64_t ticks(const DTypeNode& dtype, NodeId item) {
    namespace time = std::chrono;
    constexpr std::int64_t kDay = 86'400'000'000;
    const std::string_view unit = dtype.code().substr(3);
    __int128_t micros = 0;
    if (dtype.letter() == 'm') {
      const auto parts = arguments(item, "datetime", "timedelta", 3);
      micros = __int128_t{integer(parts[0])} * kDay + __int128_t{integer(parts[1])} * 1'000'000 +
               integer(parts[2]);
    } else {
      const bool date = draft_.is_object(item, "datetime", "date");
      const NodeId payload = arguments(item, "datetime", date ? "date" : "datetime", 1)[0];
      std::string bytes(draft_.bytes(payload).value_or("").substr(0, 11));
      require(bytes.size() == (date ? 4 : 10));
      bytes.resize(10);
      const auto at = [&](std::size_t i) -> std::int64_t {
        return static_cast<unsigned char>(bytes[i]);
      };
      const std::int64_t year = at(0) * 256 + at(1);
      if (unit == "[Y]") return year - 1970;
      if (unit == "[M]") return (year - 1970) * 12 + at(2) - 1;
      const auto day =
          time::year(static_cast<int>(year)) / static_cast<int>(at(2)) / static_cast<int>(at(3));
      require(day.ok());
      micros = time::sys_days(day).time_since_epoch().count() * kDay +
               ((at(4) * 60 + at(5)) * 60 + at(6)) * 1'000'000 + (at(7) << 16 | at(8) << 8 | at(9));
    }
    for (const auto& [name, size] :
         std::initializer_list<std::pair<std::string_view, std::int64_t>>{{"[W]", 7 * kDay},
                                                                          {"[D]", kDay},
                                                                          {"[h]", 3'600'000'000},
                                                                          {"[m]", 60'000'000},
                                                                          {"[s]", 1'000'000},
                                                                          {"[ms]", 1'000},
                                                                          {"[us]", 1}}) {
      if (unit == name) return static_cast<std::int64_t>(micros / size);
    }
    throw_unsupported(dtype);
  }

  Draft& draft_;
  const Graph& graph_;
};

}  // namespace

Memory pack_items(Draft& draft, NodeId dtype, const std::vector<NodeId>& items) {
  const DTypeNode type(draft.graph(), dtype);
  const std::size_t size = type.item_size();
  draft.budget().spend_bytes(size * items.size());
  Memory memory = Memory::zeroed(size * items.size());
  Packer packer(draft);
  for (std::size_t i = 0; i < items.size(); ++i)
    packer.pack(type, items[i], memory.bytes.subspan(i * size, size));
  return memory;
}

std::vector<NodeId> add_columns(Draft& draft, const ArrayHead& head,
                                const std::vector<NodeId>& rows) {
  const Graph& graph = draft.graph();
  const auto fields = draft.parts(graph.child(head.dtype, DTypeNode::kFields));
  std::vector<NodeId> columns;
  for (std::size_t field = 0; field < fields.size() / 4; ++field) {
    const NodeId type = fields[4 * field + 1];
    const NodeId base = graph.child(type, DTypeNode::kBase);
    draft.budget().spend_values(rows.size());
    std::vector<NodeId> items;
    for (const NodeId row : rows) {
      require(draft.is(row, Kind::Tuple) && graph.children(row).size() == fields.size() / 4);
      items.push_back(graph.child(row, field));
    }
    std::vector<NodeId> extents = draft.parts(head.shape);
    for (const NodeId extent : graph.children(graph.child(type, DTypeNode::kShape)))
      extents.push_back(extent);
    const ArrayHead column(draft, base == kNone ? type : base, draft.tuple(extents));
    NodeId made = kNone;
    if (!column.holds_objects) {
      made = add_raw_array(draft, column, Buffer::over(pack_items(draft, type, items)));
    } else if (base == kNone) {
      made = add_array_of(draft, column, items);
    } else {
      if (DTypeNode(graph, base).is_structured()) throw_unsupported({graph, type});
      std::vector<NodeId> cells;
      for (const NodeId item : items) {
        require(draft.is(item, Kind::ObjectArray));
        const auto parts = draft.parts(item);
        cells.insert(cells.end(), parts.begin() + ArrayNode::kFirstItem, parts.end());
      }
      made = add_array_of(draft, column, cells);
    }
    columns.push_back(made);
  }
  return columns;
}

NodeId add_mask_dtype(Draft& draft, NodeId dtype) {
  const DTypeNode type(draft.graph(), dtype);
  if (const NodeId base = type.slot(DTypeNode::kBase); base != kNone) {
    return add_subarray_dtype(draft, add_mask_dtype(draft, base), type.slot(DTypeNode::kShape));
  }
  if (!type.is_structured()) return add_plain_dtype(draft, "|b1");
  auto fields = draft.parts(type.slot(DTypeNode::kFields));
  std::uint64_t size = 0;
  for (std::size_t i = 0; i < fields.size(); i += 4) {
    fields[i + 1] = add_mask_dtype(draft, fields[i + 1]);
    fields[i + 2] = draft.graph().add_int(static_cast<std::int64_t>(size));
    size += DTypeNode(draft.graph(), fields[i + 1]).item_size();
  }
  return add_struct_dtype(draft, fields, size);
}

}  // namespace firkin::pickle
