#include "diff/spelling.h"

#include <algorithm>
#include <cmath>

#include "graph/named_nan.h"

namespace firkin::diffs {
namespace {

/// A firkin file keeps the identity of numpy's own NaN, which a pickle does not.
bool is_nan(const Graph& graph, NodeId id) {
  return graph.kind(id) == Kind::Float ? std::isnan(graph.real(id)) : is_named_nan(graph, id);
}

std::string spell(const Graph& graph, NodeId id, Ledger& ledger, int depth) {
  constexpr int kDeepest = 100;
  constexpr std::uint64_t kNodeBytes = 64;
  const Kind kind = graph.kind(id);
  ledger.charge(kNodeBytes + (has_text(kind) ? graph.text_size(id) : 0));
  if (is_nan(graph, id)) return "nan";
  const int number = static_cast<int>(kind);
  if (kind == Kind::Int || kind == Kind::Float)
    return fmt::format("{}={}", number, graph.integer(id));
  if (has_text(kind)) return fmt::format("{}:{}:{}", number, graph.text_size(id), graph.text(id));
  // Code and arrays are compared in their own right, once the keys that hold them are matched.
  if (kind >= Kind::Array && kind != Kind::Object) return std::to_string(number);
  std::vector<std::string> parts;
  // An object's state may lead back to the container of which it is a key.
  const auto children = graph.children(id).first(
      kind == Kind::Object ? std::size_t{ObjectNode::kItems} : graph.children(id).size());
  for (const NodeId child : depth < kDeepest ? children : children.first(0)) {
    ledger.charge(parts.emplace_back(spell(graph, child, ledger, depth + 1)).size());
  }
  if (kind == Kind::Set || kind == Kind::FrozenSet) std::ranges::sort(parts);
  std::string made = fmt::format("{}(", number);
  for (const std::string& part : parts) made.append(part).append(",");
  return made + ")";
}

}  // namespace

std::string spelling(const Value& value) {
  return spell(value.graph(), value.id(), value.ledger(), 0);
}

bool is_leaf(const Value& value) {
  const Kind kind = value.kind();
  return kind != Kind::Buffer && (!has_children(kind) || kind == Kind::Global ||
                                  kind == Kind::DType || kind == Kind::Scalar);
}

}  // namespace firkin::diffs
