#include "graph/dtype_check.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "graph/byte_io.h"

namespace firkin {
namespace {

// numpy walks a dtype by recursion and without a memo, whenever it compares or prints one.
constexpr std::uint32_t kMaxDepth = 32;
constexpr std::uint64_t kMaxParts = 1 << 20;

void require(bool holds, const char* why) {
  if (!holds) throw_malformed(std::string("a dtype ") + why);
}

bool is_one_of(std::uint64_t value, std::initializer_list<std::uint64_t> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

bool is_time_unit(std::string_view unit) {
  if (unit.empty()) return true;
  if (unit.size() < 3 || unit.front() != '[' || unit.back() != ']') return false;
  unit = unit.substr(1, unit.size() - 2);
  std::int32_t multiple = 1;
  const auto parsed = std::from_chars(unit.begin(), unit.end(), multiple);
  if (parsed.ec == std::errc::result_out_of_range || multiple < 1) return false;
  static const std::set<std::string_view> units{"Y",  "M",  "W",  "D",  "h",  "m", "s",
                                                "ms", "us", "ns", "ps", "fs", "as"};
  return units.contains({parsed.ptr, unit.end()});
}

/// The item size that a type string implies, if it is one that numpy writes.
std::optional<std::uint64_t> size_of_code(std::string_view code) {
  if (code == "|O") return 8;
  if (code == "|T") return 16;
  if (code.size() < 3 || std::string_view("<>|").find(code[0]) == std::string_view::npos) return {};
  std::uint64_t size = 0;
  const auto parsed = std::from_chars(code.begin() + 2, code.end(), size);
  if (parsed.ec != std::errc() || size > INT32_MAX) return {};
  const std::string_view rest(parsed.ptr, code.end());
  const char letter = code[1];
  const bool has_no_order = letter == 'S' || letter == 'V' || (size == 1 && letter != 'U');
  if (has_no_order != (code[0] == '|')) return {};
  if (letter == 'M' || letter == 'm') {
    return size == 8 && is_time_unit(rest) ? std::optional(size) : std::nullopt;
  }
  if (!rest.empty()) return {};
  const bool fits = (letter == 'b' && size == 1) ||
                    ((letter == 'i' || letter == 'u') && is_one_of(size, {1, 2, 4, 8})) ||
                    (letter == 'f' && is_one_of(size, {2, 4, 8, 16})) ||
                    (letter == 'c' && is_one_of(size, {8, 16, 32})) || letter == 'S' ||
                    letter == 'V' || (letter == 'U' && size <= INT32_MAX / 4);
  return fits ? std::optional(letter == 'U' ? size * 4 : size) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> checked_byte_count(const Graph& graph, NodeId shape,
                                                std::uint64_t item_size) {
  const auto extents = graph.children(shape);
  if (graph.kind(shape) != Kind::Tuple || extents.size() > ArrayNode::kMaxDimensions) return {};
  std::int64_t bytes = std::max<std::int64_t>(static_cast<std::int64_t>(item_size), 1);
  bool empty = item_size == 0;
  for (const NodeId id : extents) {
    if (graph.kind(id) != Kind::Int || graph.integer(id) < 0) return {};
    empty |= graph.integer(id) == 0;
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(graph.integer(id), 1), &bytes)) {
      return {};
    }
  }
  return empty ? 0 : static_cast<std::uint64_t>(bytes);
}

DTypeChecker::Measure DTypeChecker::measure(NodeId id, std::uint32_t depth) {
  if (const auto known = checked_.find(id); known != checked_.end()) return known->second;
  require(depth <= kMaxDepth, "is nested too deeply");
  require(graph_.kind(id) == Kind::DType && graph_.children(id).size() == DTypeNode::kSlotCount &&
              graph_.tag(id) < 2 * DTypeNode::kLongLong,
          "has the wrong parts");
  const DTypeNode dtype(graph_, id);
  const NodeId code = dtype.slot(DTypeNode::kCode);
  const NodeId options = dtype.slot(DTypeNode::kOptions);
  require(graph_.kind(code) == Kind::Str && !graph_.in_buffer(code) &&
              graph_.kind(dtype.slot(DTypeNode::kItemSize)) == Kind::Int &&
              size_of_code(dtype.code()) == dtype.item_size(),
          "has an unknown type string or the wrong size");
  require(options == kNone ||
              (graph_.kind(options) == Kind::Tuple && graph_.children(options).size() % 2 == 0),
          "has malformed options");

  Measure result;
  const NodeId base = dtype.slot(DTypeNode::kBase);
  require(dtype.letter() == 'V' || base == kNone, "has a stray subarray");
  if (base != kNone) {
    result = measure(base, depth + 1);
    ++result.height;
    const auto bytes = checked_byte_count(graph_, dtype.slot(DTypeNode::kShape),
                                          DTypeNode(graph_, base).item_size());
    require(!dtype.is_structured() && bytes == dtype.item_size(), "has a subarray that misfits");
  } else {
    require(dtype.slot(DTypeNode::kShape) == kNone, "has a stray shape");
    if (dtype.is_structured()) result = measure_fields(dtype, depth);
    if (dtype.letter() != 'V') {
      // A number may also be seen as fields, but a pointer may not.
      const bool pointer = dtype.letter() == 'O' || dtype.letter() == 'T';
      require(!result.holds_objects && !(pointer && dtype.is_structured()), "overlays a pointer");
      result.holds_objects = pointer;
    }
  }
  require(result.height <= kMaxDepth && result.parts <= kMaxParts, "has too many parts");
  require(result.holds_objects == dtype.has(DTypeNode::kHoldsObjects), "misstates its objects");
  return checked_[id] = result;
}

DTypeChecker::Measure DTypeChecker::measure_fields(const DTypeNode& dtype, std::uint32_t depth) {
  const NodeId fields = dtype.slot(DTypeNode::kFields);
  const auto parts = graph_.children(fields);
  require(graph_.kind(fields) == Kind::Tuple && parts.size() % 4 == 0, "has malformed fields");
  Measure result;
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < parts.size(); i += 4) {
    require(graph_.kind(parts[i]) == Kind::Str && names.insert(graph_.text(parts[i])).second &&
                graph_.kind(parts[i + 2]) == Kind::Int,
            "has a malformed or repeated field");
    const Measure field = measure(parts[i + 1], depth + 1);
    const auto offset = static_cast<std::uint64_t>(graph_.integer(parts[i + 2]));
    require(offset <= dtype.item_size() &&
                DTypeNode(graph_, parts[i + 1]).item_size() <= dtype.item_size() - offset,
            "has a field outside the record");
    result.parts += field.parts;
    result.height = std::max(result.height, field.height + 1);
    result.holds_objects |= field.holds_objects;
  }
  return result;
}

}  // namespace firkin
