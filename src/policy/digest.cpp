#include "policy/digest.h"

#include <algorithm>
#include <numeric>

#include "firkin/code.h"
#include "firkin/nodes.h"
#include "graph/byte_io.h"
#include "graph/cycles.h"
#include "graph/strided.h"

namespace firkin {
namespace {

/// What stands in a message for a value, besides the numbers of the kinds.
enum Mark : std::uint8_t { kNumber = 64, kNumbers, kParts, kOnCycle, kDigested };
/// The numbers in a definition's own parts, such as its defaults, are covered down to this depth.
constexpr int kExactDepth = 16;

bool is_numeric(const Graph& graph, NodeId id) {
  const DTypeNode dtype(graph, id);
  if (dtype.slot(DTypeNode::kBase) != kNone) return is_numeric(graph, dtype.slot(DTypeNode::kBase));
  if (dtype.is_structured()) {
    return std::ranges::all_of(dtype.fields(), [&](const DTypeNode::Field& field) {
      return std::string_view("biufc").find(DTypeNode(graph, field.dtype).letter()) !=
             std::string_view::npos;
    });
  }
  return std::string_view("biufc").find(dtype.letter()) != std::string_view::npos ||
         find_key(graph, dtype.slot(DTypeNode::kOptions), "type");
}

bool is_number(const Graph& graph, NodeId id) {
  const Kind kind = graph.kind(id);
  if (kind == Kind::Scalar || kind == Kind::Array) return is_numeric(graph, graph.child(id, 0));
  return kind == Kind::Int || kind == Kind::Float || kind == Kind::BigInt;
}

}  // namespace

/// The bytes that are hashed for one node, with all else that is on its cycle.
class CodeDigests::Message {
 public:
  Message(CodeDigests& owner, NodeId start)
      : owner_(owner), graph_(owner.graph_), cycle_(owner.cycle_of_[start]), order_{start} {
    if (cycle_ != 0) positions_[start] = 0;
    for (std::size_t next = 0; next < order_.size(); ++next) write_node(order_[next]);
  }

  ByteWriter bytes;
  bool has_bytecode = false;
  /// What must be digested first. If there is any, the message is incomplete.
  std::vector<NodeId> missing;

 private:
  void write_node(NodeId id) {
    const Kind kind = graph_.kind(id);
    bytes.fixed(static_cast<std::uint8_t>(kind));
    if (has_text(kind)) return write_text(id);
    if (kind == Kind::Array && graph_.kind(ArrayNode(graph_, id).storage()) == Kind::Buffer)
      return write_array(ArrayNode(graph_, id));
    bytes.fixed(graph_.tag(id));
    if (kind == Kind::Code) return write_code(id);
    const auto children = graph_.children(id);
    const auto left_out = [&](NodeId child) { return is_left_out(child); };
    if (kind <= Kind::Dict && !children.empty() && std::ranges::all_of(children, left_out)) {
      owner_.charge(children.size());
      return bytes.fixed<std::uint8_t>(kNumbers);
    }
    bytes.fixed<std::uint8_t>(kParts);
    write_values(children, kind == Kind::DType || kind == Kind::Array ? 3 : 0);
  }

  void write_code(NodeId id) {
    const CodeNode code(graph_, id);
    has_bytecode |= code.form == CodeNode::Form::Bytecode;
    write_values(graph_.children(id).first(CodeNode::kSource), 0);
    // A class has no source of its own. On the way to a worker, a token travels in its place.
    write_value(code.form == CodeNode::Form::Class ? kNone : code.source, 0);
    write_values(sorted_by_name(graph_, code.recipe), kExactDepth);
    write_values(sorted_by_name(graph_, code.members), kExactDepth);
    write_values(sorted_by_name(graph_, code.values, owner_.numbers_ == Numbers::LeftOut), 0);
  }

  void write_values(std::span<const NodeId> values, int exact) {
    owner_.charge(values.size() + 1);
    bytes.varint(values.size());
    for (const NodeId value : values) write_value(value, exact);
  }

  void write_value(NodeId id, int exact) {
    const Kind kind = graph_.kind(id);
    if ((exact == 0 || kind == Kind::Array) && is_left_out(id))
      return bytes.fixed<std::uint8_t>(kNumber);
    const bool container = (kind >= Kind::List && kind <= Kind::Dict) || kind == Kind::Object;
    // Once is enough for what could be on a cycle. A tuple has no identity to speak of.
    if (exact > 0 && container && (kind == Kind::Tuple || spelled_out_.insert(id).second)) {
      if (exact > 1) owner_.exact_.insert(id);
      bytes.fixed(static_cast<std::uint8_t>(kind));
      bytes.fixed(graph_.tag(id));
      return write_values(graph_.children(id), exact - 1);
    }
    if (!has_children(kind) && !graph_.in_buffer(id)) {
      bytes.fixed(static_cast<std::uint8_t>(kind));
      if (has_text(kind)) write_text(id);
      if (kind == Kind::Int || kind == Kind::Float) bytes.fixed(graph_.integer(id));
      return;
    }
    if (cycle_ != 0 && owner_.cycle_of_[id] == cycle_) {
      const auto [position, added] = positions_.try_emplace(id, order_.size());
      if (added) order_.push_back(id);
      bytes.fixed<std::uint8_t>(kOnCycle);
      return bytes.varint(position->second);
    }
    const auto known = owner_.known_.find(id);
    if (known == owner_.known_.end()) return missing.push_back(id);
    has_bytecode |= known->second.has_bytecode;
    bytes.fixed<std::uint8_t>(kDigested);
    bytes.put(known->second.digest);
  }

  void write_text(NodeId id) {
    owner_.charge(graph_.text_size(id) / 64);
    bytes.varint(graph_.text_size(id));
    bytes.put(as_bytes(graph_.text(id)));
  }

  /// In C order, so that it does not matter what else shares the array's buffer.
  void write_array(const ArrayNode& array) {
    write_value(array.slot(ArrayNode::kDType), 0);
    write_value(array.slot(ArrayNode::kShape), 2);
    if (!missing.empty()) return;
    const Strided layout{array.shape(), array.strides(),
                         static_cast<std::int64_t>(array.dtype().item_size())};
    owner_.charge(array.size() * std::max<std::uint64_t>(array.dtype().item_size(), 1) / 64);
    const Memory memory = graph_.buffer(array.storage())->stable_memory();
    const std::byte* first = memory.bytes.data() + array.offset();
    layout.for_each_run(0, layout.count(), [&](std::int64_t offset, std::int64_t count) {
      owner_.hash_.add({first + offset, static_cast<std::size_t>(count * layout.item_size)});
    });
    bytes.put(owner_.hash_.finish());
  }

  bool is_left_out(NodeId id) const {
    return owner_.numbers_ == Numbers::LeftOut && is_number(graph_, id);
  }

  CodeDigests& owner_;
  const Graph& graph_;
  std::uint32_t cycle_;
  std::vector<NodeId> order_;
  std::unordered_map<NodeId, std::size_t> positions_;
  std::unordered_set<NodeId> spelled_out_;
};

CodeDigests::CodeDigests(const Graph& graph, Numbers numbers, const Limits& limits)
    : graph_(graph),
      numbers_(numbers),
      max_steps_(limits.max_nodes),
      cycle_of_(find_cycles(graph)) {}

const CodeDigests::Result& CodeDigests::of(NodeId id) {
  for (std::vector<NodeId> pending{id}; !pending.empty();) {
    const NodeId next = pending.back();
    if (known_.contains(next)) {
      pending.pop_back();
      continue;
    }
    const Message message(*this, next);
    pending.insert(pending.end(), message.missing.begin(), message.missing.end());
    if (!message.missing.empty()) continue;
    hash_.add(message.bytes.bytes());
    known_[next] = {hash_.finish(), message.has_bytecode};
  }
  return known_.at(id);
}

bool CodeDigests::fixes(NodeId id) {
  std::unordered_set<NodeId> seen{id};
  for (std::vector<NodeId> pending{id}; !pending.empty();) {
    const bool exact = exact_.contains(pending.back());
    const auto children = graph_.children(pending.back());
    pending.pop_back();
    charge(children.size());
    for (const NodeId child : children) {
      const Kind kind = graph_.kind(child);
      if (is_number(graph_, child) && (!exact || kind == Kind::Array)) return false;
      if (has_children(kind) && kind != Kind::Code && kind != Kind::DType &&
          seen.insert(child).second)
        pending.push_back(child);
    }
  }
  return true;
}

void CodeDigests::charge(std::size_t steps) {
  steps_ += steps;
  if (steps_ > max_steps_) {
    throw_over_limit("the model's code refers to too much to be digested", "max_nodes", max_steps_);
  }
}

std::vector<NodeId> sorted_by_name(const Graph& graph, NodeId pairs, bool with_imports) {
  const auto children = graph.children(pairs);
  std::vector<std::size_t> order(children.size() / 2);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t i) {
    return !with_imports && graph.text(children[2 * i]).starts_with(CodeNode::kImportPrefix);
  });
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return graph.text(children[2 * i]); });
  std::vector<NodeId> sorted;
  for (const std::size_t i : order)
    sorted.insert(sorted.end(), {children[2 * i], children[2 * i + 1]});
  return sorted;
}

bool is_digest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.starts_with(kPrefix) && text.size() == kPrefix.size() + 64 &&
         text.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

}  // namespace firkin
