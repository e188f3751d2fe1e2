#include "pickle/npy.h"

#include <algorithm>
#include <cctype>

#include "graph/text.h"
#include "pickle/arrays.h"
#include "pickle/dtypes.h"
#include "pickle/literals.h"
#include "pickle/machine.h"

namespace firkin::pickle {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLargestHeader = 1 << 20;
/// Two levels for each of a dtype's.
constexpr int kMaxDepth = 70;

void require(bool holds) {
  if (!holds) throw_bad_pickle("the header of an .npy array is malformed");
}

/// The header is the `repr` of a dict, with only strings, integers, bools, tuples and lists in it.
class HeaderParser {
 public:
  HeaderParser(Draft& draft, std::string_view text) : draft_(draft), text_(text) {}

  NodeId value(int depth = 0) {
    require(depth < kMaxDepth);
    draft_.budget().spend_values(1);
    if (take("{")) return group(Kind::Dict, "}", depth);
    if (take("(")) return group(Kind::Tuple, ")", depth);
    if (take("[")) return group(Kind::List, "]", depth);
    if (take("True")) return kTrue;
    if (take("False")) return kFalse;
    if (take("u") || text_.starts_with('\'') || text_.starts_with('"')) return string();
    const std::string_view digits = text_.substr(0, text_.find_first_not_of("0123456789"));
    require(!digits.empty());
    text_.remove_prefix(digits.size());
    take("L");
    return add_decimal_int(draft_, digits);
  }

 private:
  bool take(std::string_view word) {
    text_.remove_prefix(std::min(text_.find_first_not_of(' '), text_.size()));
    if (!text_.starts_with(word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  NodeId group(Kind kind, std::string_view end, int depth) {
    std::vector<NodeId> items;
    while (!take(end)) {
      items.push_back(value(depth + 1));
      if (kind == Kind::Dict) {
        require(take(":"));
        items.push_back(value(depth + 1));
      }
      require(take(",") || text_.starts_with(end));
    }
    return draft_.graph().add_node(kind, items);
  }

  NodeId string() {
    std::size_t end = 1;
    while (end < text_.size() && text_[end] != text_[0]) end += text_[end] == '\\' ? 2 : 1;
    require(end < text_.size());
    const std::string bytes = unquote(text_.substr(0, end + 1));
    text_.remove_prefix(end + 1);
    return draft_.graph().add_str(is_utf8(bytes) ? bytes : unescape_unicode(bytes));
  }

  Draft& draft_;
  std::string_view text_;
};

/// A description is a type string, or a list of `(name, description[, shape])`. A field with no
/// name is padding.
NodeId add_described_dtype(Draft& draft, NodeId description) {
  Graph& graph = draft.graph();
  if (const auto code = draft.text(description)) return add_plain_dtype(draft, *code);
  require(draft.is(description, Kind::List));
  std::vector<NodeId> fields;
  std::uint64_t size = 0;
  for (const NodeId field : draft.parts(description)) {
    const auto parts = draft.parts(field);
    require(parts.size() == 2 || parts.size() == 3);
    NodeId dtype = add_described_dtype(draft, parts[1]);
    if (parts.size() == 3) dtype = add_subarray_dtype(draft, dtype, parts[2]);
    const auto titled =
        draft.is(parts[0], Kind::Tuple) ? draft.parts(parts[0]) : std::vector{kNone, parts[0]};
    require(titled.size() == 2);
    if (!graph.is_text(titled[1], "")) {
      fields.insert(fields.end(),
                    {titled[1], dtype, graph.add_int(static_cast<std::int64_t>(size)), titled[0]});
    }
    size += DTypeNode(graph, dtype).item_size();
  }
  return add_struct_dtype(draft, fields, size);
}

}  // namespace

NodeId read_npy(Reading& reading, Input& input) {
  Draft& draft = reading.draft;
  require(input.take(kMagic.size()) == kMagic);
  const auto major = static_cast<std::uint8_t>(input.take(2)[0]);
  const std::size_t size = major == 1 ? input.fixed<std::uint16_t>() : input.fixed<std::uint32_t>();
  require(major >= 1 && major <= 3 && size <= kLargestHeader);
  const NodeId header = HeaderParser(draft, input.take(size)).value();
  const auto member = [&](std::string_view name) {
    return draft.find(header, name).value_or(kNone);
  };
  const ArrayHead head(draft, add_described_dtype(draft, member("descr")), member("shape"),
                       member("fortran_order") == kTrue);
  if (head.holds_objects) return Machine(reading, input).run();
  if (reading.clues.python2)
    draft.mark_python2_str(draft.graph().child(head.dtype, DTypeNode::kCode));
  return add_array(draft, head, Buffer::over(input.take_memory(head.bytes)));
}

}  // namespace firkin::pickle
