#include "models/value.h"

#include <fmt/format.h>

#include "firkin/limits.h"
#include "graph/byte_io.h"
#include "graph/describe.h"

namespace firkin {
namespace {

/// What looking at one node is taken to cost, beside the bytes of arrays.
constexpr std::uint64_t kBytesPerNode = 16;

}  // namespace

void Ledger::charge(std::uint64_t bytes) {
  if (bytes > max_bytes_ - used_) {
    throw_over_limit("the model repeats its parts too often to be checked", "max_bytes",
                     max_bytes_);
  }
  used_ += bytes;
}

std::optional<std::int64_t> integer_in(const Graph& graph, NodeId id) {
  if (id == kFalse || id == kTrue) return id == kTrue ? 1 : 0;
  if (graph.kind(id) == Kind::Int) return graph.integer(id);
  if (graph.kind(id) != Kind::Scalar) return std::nullopt;
  const DTypeNode dtype(graph, graph.child(id, 0));
  const char letter = dtype.letter();
  if ((letter != 'i' && letter != 'u' && letter != 'b') || dtype.code()[0] == '>') return {};
  std::uint64_t bits = 0;
  std::memcpy(&bits, graph.text(graph.child(id, 1)).data(), dtype.item_size());
  const auto unused = static_cast<int>(64 - 8 * dtype.item_size());
  if (letter == 'i') return static_cast<std::int64_t>(bits << unused) >> unused;
  return bits <= INT64_MAX ? std::optional(static_cast<std::int64_t>(bits)) : std::nullopt;
}

std::string_view Value::class_name() const {
  if (kind() != Kind::Object) return {};
  const NodeId callee = ObjectNode(*graph_, id_).callee;
  return graph_->kind(callee) == Kind::Global ? GlobalNode(*graph_, callee).name : "";
}

std::optional<Value> Value::find(std::string_view name) const {
  NodeId pairs = id_;
  if (kind() == Kind::Object) {
    const ObjectNode object(*graph_, id_);
    pairs = object.fields();
    if (object.how != How::Adapted && graph_->kind(pairs) != Kind::Dict) return std::nullopt;
  } else if (kind() != Kind::Dict) {
    unexpected("an object or dict");
  }
  ledger_->charge(graph_->children(pairs).size());
  const auto found = find_key(*graph_, pairs, name);
  return found ? std::optional(at(*found, name)) : std::nullopt;
}

std::optional<Value> Value::find_set(std::string_view name) const {
  const auto found = find(name);
  return found && !found->is_none() ? found : std::nullopt;
}

Value Value::operator[](std::string_view name) const {
  const auto found = find(name);
  if (!found) unchecked("{} has no '{}'", name_, name);
  return *found;
}

Value Value::args() const {
  if (kind() != Kind::Object) unexpected("an object");
  return at(ObjectNode(*graph_, id_).args, "an argument");
}

Value Value::state() const {
  if (kind() != Kind::Object) unexpected("an object");
  return at(ObjectNode(*graph_, id_).state, "the state");
}

std::span<const NodeId> Value::item_ids() const {
  if (kind() == Kind::ObjectArray && !ArrayNode(*graph_, id_).dtype().is_structured()) {
    return ArrayNode(*graph_, id_).items();
  }
  if (kind() != Kind::List && kind() != Kind::Tuple && kind() != Kind::Dict) unexpected("a list");
  return graph_->children(id_);
}

std::vector<Value> Value::items() const {
  const auto ids = item_ids();
  ledger_->charge(ids.size() * kBytesPerNode);
  std::vector<Value> values;
  values.reserve(ids.size());
  for (const NodeId id : ids) values.push_back(at(id, name_));
  return values;
}

Value Value::item(std::size_t index) const {
  const auto ids = item_ids();
  if (index >= ids.size()) unexpected(fmt::format("at least {} items", index + 1));
  return at(ids[index], name_);
}

std::int64_t Value::integer() const {
  const auto value = integer_in(*graph_, id_);
  if (!value) unexpected("an integer");
  return *value;
}

std::string_view Value::text() const {
  if (!has_text(kind()) || kind() == Kind::BigInt) unexpected("text or bytes");
  ledger_->charge(graph_->text_size(id_));
  return graph_->text(id_);
}

std::vector<std::int64_t> Value::shape() const {
  if (!is_array()) unexpected("an array");
  return ArrayNode(*graph_, id_).shape();
}

std::int64_t Value::size() const {
  if (!is_array()) unexpected("an array");
  return static_cast<std::int64_t>(ArrayNode(*graph_, id_).size());
}

std::vector<std::int64_t> Value::shape(std::size_t dimensions) const {
  auto extents = shape();
  if (extents.size() != dimensions) {
    invalid("{} has {} dimensions instead of {}", name_, extents.size(), dimensions);
  }
  return extents;
}

void Value::expect_shape(const std::vector<std::int64_t>& expected) const {
  if (shape() != expected) {
    invalid("{} has shape [{}] instead of [{}]", name_, fmt::join(shape(), ", "),
            fmt::join(expected, ", "));
  }
}

void Value::unexpected(std::string_view wanted) const {
  unchecked("{} holds {} where firkin expects {}", name_, describe(*graph_, id_), wanted);
}

}  // namespace firkin
