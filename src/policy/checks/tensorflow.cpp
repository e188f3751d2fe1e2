#include <algorithm>
#include <set>
#include <unordered_map>

#include "models/elements.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

void charge(const Value& object, double bytes) {
  if (bytes > 0) object.ledger().charge(static_cast<std::uint64_t>(std::min(bytes, 1e18)));
}

/// What TensorFlow allocates when it makes tensors of some values. An array may be a broadcast
/// view, and a list may hold one value many times, so that can be far more than the file holds.
class ConvertedSize {
 public:
  explicit ConvertedSize(const Value& object) : graph_(object.graph()), ledger_(object.ledger()) {}

  /// A tensor is used as it is, unless it is `copied`, as it is out of a list.
  double of(NodeId id, bool copied, int depth = 0) {
    constexpr int kDeepest = 64;
    constexpr double kScalarBytes = 16;
    const Kind kind = graph_.kind(id);
    if (has_text(kind)) return static_cast<double>(graph_.text_size(id));
    if (!has_children(kind)) return kScalarBytes;
    if (kind == Kind::Object && !copied) return 0;
    if (const auto known = sizes_.find(id); known != sizes_.end()) return known->second;
    if (depth == kDeepest) unchecked("its arguments are nested too deeply, or hold themselves");
    const double size = of_parts(id, copied, depth + 1);
    return sizes_[id] = size;
  }

 private:
  double of_parts(NodeId id, bool copied, int depth) {
    switch (graph_.kind(id)) {
      case Kind::Array: {
        const ArrayNode array(graph_, id);
        const double each = array.dtype().letter() == 'O'
                                ? of(array.storage(), true, depth)
                                : static_cast<double>(array.dtype().item_size());
        return static_cast<double>(array.size()) * each;
      }
      case Kind::ObjectArray:
        return of_all(ArrayNode(graph_, id).items(), true, depth);
      case Kind::List:
      case Kind::Tuple:
        return of_all(graph_.children(id), true, depth);
      case Kind::Dict:
        return of_all(graph_.children(id), copied, depth);
      case Kind::Object: {
        const NodeId keywords = ObjectNode(graph_, id).keywords;
        const auto held = find_key(graph_, keywords, "value");
        const auto wrapped = held ? held : find_key(graph_, keywords, "__wrapped__");
        return wrapped ? of(*wrapped, true, depth) : 0;
      }
      default:
        return 0;
    }
  }

  double of_all(std::span<const NodeId> ids, bool copied, int depth) {
    ledger_.charge(ids.size_bytes());
    double total = 0;
    for (const NodeId id : ids) total += of(id, copied, depth);
    return total;
  }

  const Graph& graph_;
  Ledger& ledger_;
  std::unordered_map<NodeId, double> sizes_;
};

template <bool kCopiesTensors>
void charge_fields(const Value& object) {
  ConvertedSize size(object);
  for (const NodeId field :
       object.graph().children(ObjectNode(object.graph(), object.id()).keywords))
    charge(object, size.of(field, kCopiesTensors));
}

/// Constructors and wrappers walk what they are given as a tree, and a chain's name joins those of
/// its parts. So a part that is held twice at each of many levels has an exponential cost.
class Repeats {
 public:
  explicit Repeats(const Value& object) : graph_(object.graph()), ledger_(object.ledger()) {}

  double in(NodeId id) {
    const double total = unfolded(id, 0);
    return total - once_;
  }

 private:
  double unfolded(NodeId id, int depth) {
    constexpr int kDeepest = 256;
    constexpr double kPartBytes = 4096;
    const Kind kind = graph_.kind(id);
    const bool is_part = kind == Kind::List || kind == Kind::Tuple || kind == Kind::Dict;
    if (!is_part && kind != Kind::Object && kind != Kind::Str) return 0;
    if (const auto known = sizes_.find(id); known != sizes_.end()) return known->second;
    if (depth == kDeepest) unchecked("its parts are nested too deeply, or hold themselves");
    double size = kind == Kind::Str ? static_cast<double>(graph_.text_size(id)) : kPartBytes;
    once_ += size;
    if (kind != Kind::Str) {
      const auto children = graph_.children(is_part ? id : ObjectNode(graph_, id).keywords);
      ledger_.charge(children.size_bytes());
      for (const NodeId child : children) size += unfolded(child, depth + 1);
    }
    return sizes_[id] = size;
  }

  const Graph& graph_;
  Ledger& ledger_;
  double once_ = 0;
  std::unordered_map<NodeId, double> sizes_;
};

void charge_repeats(const Value& object) { charge(object, Repeats(object).in(object.id())); }

/// With `validate_args`, a constructor compares its arguments with each other, and makes matrices
/// of vectors. This bounds the elements of the result from above, whichever axes are the batch's.
void check_validation_is_small(const Value& object) {
  constexpr double kMostElements = 1 << 24;
  const auto flag = object["parameters"].find_set("validate_args");
  if (!flag || flag->id() == kFalse) return;
  const Graph& graph = object.graph();
  std::set<std::vector<std::int64_t>> shapes;
  double product = 1;
  double largest = 1;
  std::unordered_set<NodeId> seen;
  for (std::vector<NodeId> pending{object.id()}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Kind kind = graph.kind(id);
    if (!seen.insert(id).second) continue;
    const Value part(graph, id, object.ledger());
    if (part.is_array() || kind == Kind::List || kind == Kind::Tuple) {
      const auto shape =
          part.is_array() ? part.shape() : std::vector{std::ssize(graph.children(id))};
      double size = 1;
      for (const std::int64_t extent : shape) size *= std::max(static_cast<double>(extent), 1.0);
      if (shapes.insert(shape).second) product *= size;
      largest = std::max(largest, size);
    } else if (const auto count = integer_in(graph, id)) {
      largest = std::max(largest, static_cast<double>(*count));
    }
    if (part.is_array() || !has_children(kind)) continue;
    const auto children =
        graph.children(kind == Kind::Object ? ObjectNode(graph, id).keywords : id);
    object.ledger().charge(children.size_bytes());
    pending.insert(pending.end(), children.begin(), children.end());
  }
  if (std::max(product, largest * largest) > kMostElements)
    unchecked("validating arguments of this size could take any amount of memory");
}

void charge_flat_dirichlet(const Value& distribution) {
  const Value given = distribution["parameters"]["concentration_shape"];
  const Value shape =
      given.kind() == Kind::Object ? given.find("__wrapped__").value_or(given) : given;
  double bytes = 16;
  if (shape.kind() == Kind::List || shape.kind() == Kind::Tuple) {
    for (const Value& extent : shape.items()) bytes *= static_cast<double>(extent.integer());
  } else {
    const Integers extents(shape.is_array() ? shape : shape["value"]);
    for (std::int64_t i = 0; i < extents.size(); ++i) bytes *= static_cast<double>(extents[i]);
  }
  charge(distribution, bytes);
}

/// TensorFlow makes a sparse tensor without a look at its indices. It lets its user make one whose
/// indices are out of range, so such a tensor needs trust and is not called impossible.
void check_sparse_tensor(const Value& tensor) {
  const Value positions = tensor["indices"]["value"];
  const Integers extents(tensor["dense_shape"]["value"]);
  const Integers indices(positions);
  if (positions.shape(2)[1] != extents.size()) unchecked("its indices do not fit its shape");
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t extent = extents[i % extents.size()];
    if (indices[i] < 0 || indices[i] >= extent) {
      unchecked("it has the index {} on an axis of {}", indices[i], extent);
    }
  }
}

}  // namespace

Checks tensorflow_checks() {
  return {{"tf_converts", charge_fields<false>},
          {"tf_copies", charge_fields<true>},
          {"tf_repeats", charge_repeats},
          {"tfp_validates", check_validation_is_small},
          {"tfp_flat_dirichlet", charge_flat_dirichlet},
          {"tf_sparse", check_sparse_tensor}};
}

}  // namespace firkin
