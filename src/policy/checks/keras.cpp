#include <algorithm>

#include "graph/text.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// What visiting one value costs, in the ledger's bytes.
constexpr std::uint64_t kVisit = 64;

/// Such an object has a check of its own, or else needs trust.
bool is_judged_apart(const Graph& graph, NodeId id) {
  if (graph.kind(id) == Kind::Code) return true;
  if (graph.kind(id) != Kind::Object) return false;
  const NodeId callee = ObjectNode(graph, id).callee;
  return graph.kind(callee) != Kind::Global ||
         GlobalNode(graph, callee).module.starts_with("keras.");
}

/// Visits `start` and each value with parts that it holds, once.
template <class Visit>
void for_each_held(const Value& start, Visit visit) {
  const Graph& graph = start.graph();
  std::vector<NodeId> pending{start.id()};
  std::unordered_set<NodeId> seen{start.id()};
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    visit(id);
    start.ledger().charge(kVisit + sizeof(NodeId) * graph.children(id).size());
    for (const NodeId child : graph.children(id)) {
      if (has_children(graph.kind(child)) && !is_judged_apart(graph, child) &&
          seen.insert(child).second) {
        pending.push_back(child);
      }
    }
  }
}

/// numpy's strings equal Python's, and have four bytes to a letter.
bool spells(const Graph& graph, NodeId key, std::string_view word) {
  if (graph.kind(key) != Kind::Scalar) return graph.is_text(key, word);
  std::string letters(graph.text(graph.child(key, 1)));
  std::erase(letters, '\0');
  return letters == word;
}

bool is_config(const Graph& graph, NodeId pairs) {
  const auto children = graph.children(pairs);
  const auto has = [&](std::string_view word) {
    for (std::size_t i = 0; i < children.size(); i += 2) {
      if (spells(graph, children[i], word)) return true;
    }
    return false;
  };
  return has("class_name") && (has("config") || has("module") || has("registered_name"));
}

/// Wherever Keras takes an initializer, a loss or the like, it also takes a dict that names a
/// class, which it imports and calls. And a tensor is made with all the elements that its array
/// shows.
void check_contents(const Value& object) {
  const Graph& graph = object.graph();
  for_each_held(object, [&](NodeId id) {
    const Kind kind = graph.kind(id);
    if (kind == Kind::Array) {
      const ArrayNode array(graph, id);
      const std::uint64_t width = std::max<std::uint64_t>(array.dtype().item_size(), 1);
      object.ledger().charge(std::min<std::uint64_t>(array.size(), UINT64_MAX / 2 / width) * width);
    } else if ((kind == Kind::Dict && is_config(graph, id)) ||
               (kind == Kind::Object && is_config(graph, ObjectNode(graph, id).entries))) {
      unchecked(
          "it holds a dict with a 'class_name', from which Keras may import and make a class");
    }
  });
}

/// These attributes list names that Keras passes to `getattr` and `setattr`.
void check_names(const Value& layer) {
  const Graph& graph = layer.graph();
  for (const std::string_view attribute : {"_call_context_args", "_augment_layers"}) {
    const auto names = layer.state().item(0).find(attribute);
    if (!names || !has_children(names->kind())) continue;
    for_each_held(*names, [&](NodeId id) {
      const Kind kind = graph.kind(id);
      const bool special = std::ranges::any_of(graph.children(id), [&](NodeId child) {
        return graph.kind(child) == Kind::Str && is_special_name(graph.text(child));
      });
      if (special || kind == Kind::Scalar || kind == Kind::Array)
        unchecked("its {} holds more than ordinary names", attribute);
    });
  }
}

std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t kPlenty = std::uint64_t{1} << 62;
  return b != 0 && a > kPlenty / b ? kPlenty : a * b;
}

/// The product of the whole numbers in a value, such as the axes of a shape that are known.
std::uint64_t extent_of(const Value& value) {
  const Graph& graph = value.graph();
  std::uint64_t extent = 1;
  const auto count = [&](NodeId id) {
    if (graph.kind(id) == Kind::BigInt || graph.kind(id) == Kind::Array)
      unchecked("its {} is not made of ordinary numbers", value.name());
    const std::int64_t number = integer_in(graph, id).value_or(1);
    extent = times(extent, static_cast<std::uint64_t>(std::max<std::int64_t>(number, 1)));
  };
  count(value.id());
  if (!has_children(value.kind())) return extent;
  for_each_held(value, [&](NodeId id) { std::ranges::for_each(graph.children(id), count); });
  return extent;
}

/// A constructor's variables get no memory, but these make lists and tensors of the file's
/// choosing.
void check_sizes(const Value& object) {
  bool is_stateful = false;
  for (const std::string_view half : {"config", "defaults"}) {
    const auto config = object.find(half);
    if (!config) continue;
    for (const std::string_view name : {"num_thresholds", "ngrams", "num_oov_indices"}) {
      if (const auto size = config->find_set(name); size && size->kind() != Kind::Tuple)
        object.ledger().charge(times(extent_of(*size), kVisit));
    }
    const auto stateful = config->find_set("stateful");
    is_stateful = is_stateful || (stateful && stateful->id() != kFalse);
  }
  const auto shapes = object.find("shapes");
  if (shapes && (is_stateful || object.class_name() == "Normalization"))
    object.ledger().charge(times(extent_of(*shapes), sizeof(float)));
}

/// Keras copies the arguments of a call as a tree, in which a shared part counts each time.
void check_arguments(const Value& call) {
  constexpr std::size_t kMaxDepth = 64;
  const Graph& graph = call.graph();
  std::vector<std::pair<NodeId, std::size_t>> pending{{call["args"].id(), 0},
                                                      {call["kwargs"].id(), 0}};
  while (!pending.empty()) {
    const auto [id, depth] = pending.back();
    pending.pop_back();
    if (depth == kMaxDepth) unchecked("its arguments are nested too deeply");
    const auto children = graph.children(id);
    call.ledger().charge(16 * kVisit * (1 + children.size()));
    for (const NodeId child : children) {
      const Kind kind = graph.kind(child);
      const bool is_container = kind >= Kind::List && kind <= Kind::Dict;
      const bool is_tracked = kind == Kind::Object && ObjectNode(graph, child).how != How::Adapted;
      if (is_container || is_tracked) pending.emplace_back(child, depth + 1);
    }
  }
}

}  // namespace

Checks keras_checks() {
  return {{"keras_contents", check_contents},
          {"keras_names", check_names},
          {"keras_sizes", check_sizes},
          {"keras_arguments", check_arguments}};
}

}  // namespace firkin
