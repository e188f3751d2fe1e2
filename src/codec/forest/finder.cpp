#include <algorithm>
#include <unordered_map>
#include <utility>

#include "codec/forest/forest.h"
#include "graph/byte_io.h"
#include "models/value.h"

// Only names and shapes are looked at here. The views in models/tree.h would read and judge every
// node, and a tree that they refuse must still be saved.

namespace firkin {
namespace {

/// A group is closed once it holds this much. Trees in one group share their thresholds and values,
/// so a larger one is smaller to store, but leaves fewer to code in parallel.
constexpr std::uint64_t kTreeGroupSize = 4 << 20;
/// Histogram trees share far less, and whole models are seldom more than a few of these.
constexpr std::uint64_t kHistogramGroupSize = 512 << 10;
/// A group is copied and checked as a whole, so a tree beyond this is left to codecs that stream.
constexpr std::uint64_t kLargestTree = 1 << 30;
/// Bounds the search in a converted file that repeats its parts without end.
constexpr std::uint64_t kMostWork = std::uint64_t{1} << 32;

template <class Shape>
struct Found {
  std::vector<NodeId> buffers;
  Shape shape;
};

/// The buffer behind `array`, which must hold exactly its elements.
NodeId own_buffer(const Value& array) {
  const Graph& graph = array.graph();
  if (array.kind() != Kind::Array) array.unexpected("an array of numbers");
  const ArrayNode node(graph, array.id());
  if (node.size() == 0 || !node.is_c_contiguous() || graph.kind(node.storage()) != Kind::Buffer ||
      graph.buffer(node.storage())->size() != node.size() * node.dtype().item_size()) {
    array.unexpected("an array that fills its buffer");
  }
  return node.storage();
}

std::uint64_t item_size(const Value& array) {
  return ArrayNode(array.graph(), array.id()).dtype().item_size();
}

Found<TreeShape> describe_tree(const Value& tree) {
  const Value nodes = tree["nodes"];
  const Value values = tree["values"];
  std::vector<NodeId> buffers{own_buffer(nodes), own_buffer(values)};
  const auto shape = values.shape(3);
  nodes.expect_shape({shape[0]});
  if (std::ranges::count(TreeShape::kRecordSizes, item_size(nodes)) == 0 ||
      item_size(values) != sizeof(double)) {
    tree.unexpected("a known layout");
  }
  const auto extent = [&](std::size_t axis) { return static_cast<std::uint64_t>(shape[axis]); };
  return {std::move(buffers), {extent(0), extent(1), extent(2), item_size(nodes)}};
}

Found<HistogramTreeShape> describe_predictor(const Value& predictor, double learning_rate) {
  const Value nodes = predictor["nodes"];
  const NodeId buffer = own_buffer(nodes);
  if (item_size(nodes) != HistogramTreeShape::kRecordSize) nodes.unexpected("a known layout");
  return {{buffer}, {static_cast<std::uint64_t>(nodes.size()), learning_rate}};
}

/// Notes the learning rate of each predictor that `model` owns.
void note_rates(const Value& model, std::unordered_map<NodeId, double>& rates) {
  const Graph& graph = model.graph();
  const Value rate = model["learning_rate"];
  double value = 0;
  if (rate.kind() == Kind::Float) {
    value = graph.real(rate.id());
  } else if (rate.kind() == Kind::Scalar &&
             DTypeNode(graph, graph.child(rate.id(), 0)).code() == "<f8") {
    value = load<double>(as_bytes(graph.text(graph.child(rate.id(), 1))).data());
  } else {
    return;
  }
  for (const Value& round : model["_predictors"].items()) {
    for (const Value& predictor : round.items()) rates.emplace(predictor.id(), value);
  }
}

/// Calls `look` for each object that has the layout it expects, and passes over the others.
template <class Look>
void for_each_usual(const std::vector<Value>& objects, const Look& look) {
  for (const Value& object : objects) {
    try {
      look(object);
    } catch (const InvalidModel&) {
      continue;
    } catch (const UncheckedModel&) {
      continue;
    } catch (const LimitError&) {
      return;
    }
  }
}

class Grouper {
 public:
  Grouper(const Graph& graph, const std::vector<NodeId>& buffers) : graph_(graph) {
    for (const NodeId buffer : buffers) unclaimed_.emplace(buffer, unclaimed_.size() + 1);
  }

  template <class Shape, class Encode>
  void add(std::vector<Found<Shape>> trees, std::uint64_t group_size, Codec codec, Encode encode) {
    std::ranges::stable_sort(trees, {}, [&](const auto& tree) { return place(tree.buffers[0]); });
    std::vector<NodeId> buffers;
    std::vector<Shape> shapes;
    std::uint64_t size = 0;
    const auto close = [&] {
      if (shapes.empty()) return;
      Claim claim{std::exchange(buffers, {}), encoder_for(codec, encode, shapes)};
      claim.pieces.buffers_each = claim.buffers.size() / shapes.size();
      claim.pieces.encoder_for = [codec, encode, all = std::exchange(shapes, {})](
                                     const std::vector<std::size_t>& numbers) {
        std::vector<Shape> some;
        some.reserve(numbers.size());
        for (const std::size_t number : numbers) some.push_back(all[number]);
        return encoder_for(codec, encode, std::move(some));
      };
      claims_.push_back(std::move(claim));
      size = 0;
    };
    std::size_t last_place = 0;
    for (const Found<Shape>& tree : trees) {
      // A tree whose arrays are shared, or are not in the order that the codec reads them, is left.
      std::size_t reached = last_place;
      std::uint64_t tree_size = 0;
      const bool in_order = std::ranges::all_of(tree.buffers, [&](NodeId buffer) {
        tree_size += std::min(graph_.buffer(buffer)->size(), kLargestTree);
        return std::exchange(reached, place(buffer)) < place(buffer);
      });
      if (!in_order || tree_size >= kLargestTree) continue;
      last_place = reached;
      for (const NodeId buffer : tree.buffers) {
        unclaimed_.erase(buffer);
        buffers.push_back(buffer);
      }
      shapes.push_back(tree.shape);
      size += tree_size;
      if (size >= group_size) close();
    }
    close();
  }

  std::vector<Claim> release() { return std::move(claims_); }

 private:
  /// Counts from 1 in file order. 0 for a buffer that is claimed, or is not being saved.
  std::size_t place(NodeId buffer) const {
    const auto found = unclaimed_.find(buffer);
    return found == unclaimed_.end() ? 0 : found->second;
  }

  template <class Shape, class Encode>
  static ChunkEncoder encoder_for(Codec codec, Encode encode, std::vector<Shape> shapes) {
    return [codec, encode, trees = std::move(shapes)](
               std::span<const std::byte> input, Compression /*effort*/,
               Scratch& scratch) -> std::optional<EncodedChunk> {
      const auto stored = encode(input, trees, scratch);
      if (!stored) return std::nullopt;
      return EncodedChunk{codec, *stored};
    };
  }

  const Graph& graph_;
  std::unordered_map<NodeId, std::size_t> unclaimed_;
  std::vector<Claim> claims_;
};

}  // namespace

std::vector<Claim> claim_forests(const Graph& graph, const std::vector<NodeId>& buffers) {
  if (buffers.empty()) return {};
  Ledger ledger(kMostWork);
  std::vector<Value> tree_objects;
  std::vector<Value> predictor_objects;
  std::vector<Value> boosters;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) != Kind::Object) continue;
    const Value object(graph, id, ledger);
    const std::string_view name = object.class_name();
    if (name == "Tree") tree_objects.push_back(object);
    if (name == "TreePredictor") predictor_objects.push_back(object);
    if (name.starts_with("HistGradientBoosting")) boosters.push_back(object);
  }
  if (tree_objects.empty() && predictor_objects.empty()) return {};

  std::vector<Found<TreeShape>> trees;
  for_each_usual(tree_objects, [&](const Value& tree) { trees.push_back(describe_tree(tree)); });
  std::unordered_map<NodeId, double> rates;
  for_each_usual(boosters, [&](const Value& model) { note_rates(model, rates); });
  std::vector<Found<HistogramTreeShape>> predictors;
  for_each_usual(predictor_objects, [&](const Value& predictor) {
    const double rate = rates.try_emplace(predictor.id(), 1.0).first->second;
    predictors.push_back(describe_predictor(predictor, rate));
  });

  Grouper grouper(graph, buffers);
  grouper.add(std::move(trees), kTreeGroupSize, Codec::Tree, encode_trees);
  grouper.add(std::move(predictors), kHistogramGroupSize, Codec::HistogramTree,
              encode_histogram_trees);
  return grouper.release();
}

}  // namespace firkin
