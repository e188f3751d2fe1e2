#pragma once
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/buffer.h"

namespace firkin {

using NodeId = std::uint32_t;

/// Every graph holds these three at fixed places.
inline constexpr NodeId kNone = 0;
inline constexpr NodeId kFalse = 1;
inline constexpr NodeId kTrue = 2;

/// The numbers are part of the file format. docs/format.md lists each kind's children.
enum class Kind : std::uint8_t {
  None = 0,
  False = 1,
  True = 2,
  Int = 3,
  Float = 4,
  Buffer = 5,
  // Kinds that hold a run of bytes.
  BigInt = 6,
  Str = 7,
  Bytes = 8,
  ByteArray = 9,
  // Kinds that hold other nodes.
  List = 10,
  Tuple = 11,
  Set = 12,
  FrozenSet = 13,
  Dict = 14,
  Global = 15,
  DType = 16,
  Scalar = 17,
  Array = 18,
  ObjectArray = 19,
  Object = 20,
  Code = 21,
};

constexpr bool has_text(Kind kind) { return kind >= Kind::BigInt && kind <= Kind::ByteArray; }
constexpr bool has_children(Kind kind) { return kind >= Kind::List; }

/// Plain data that describes a model and can do nothing. Nodes refer to each other by id, so
/// sharing and cycles are kept.
///
/// Accessors do not check the kind of a node: test `kind` first. Spans and string views stay valid
/// until the graph is next changed. Const members are safe to call from several threads.
class Graph {
 public:
  Graph();

  NodeId root() const { return root_; }
  void set_root(NodeId id) { root_ = id; }
  std::size_t size() const { return nodes_.size(); }
  void reserve(std::size_t nodes, std::size_t edges, std::size_t text);

  Kind kind(NodeId id) const { return nodes_[id].kind; }
  /// The variant of a node with children: an object's `How`, or an array's or dtype's flags.
  std::uint8_t tag(NodeId id) const { return nodes_[id].tag; }
  std::int64_t integer(NodeId id) const { return static_cast<std::int64_t>(nodes_[id].value); }
  double real(NodeId id) const { return std::bit_cast<double>(nodes_[id].value); }

  /// The bytes of a node that `has_text`. Text that is kept in a buffer is fetched on first use.
  std::string_view text(NodeId id) const {
    const Node& node = nodes_[id];
    return in_buffer(id) ? buffered_text(id) : std::string_view(&text_[node.value], node.size);
  }
  std::size_t text_size(NodeId id) const {
    return in_buffer(id) ? buffer(id)->size() : nodes_[id].size;
  }
  /// Whether `id` is the string `value`. Never fetches a buffer to find that it is not.
  bool is_text(NodeId id, std::string_view value) const {
    return kind(id) == Kind::Str && text_size(id) == value.size() && text(id) == value;
  }

  /// Whether this is a Buffer node, or text that is kept in a buffer.
  bool in_buffer(NodeId id) const { return nodes_[id].in_buffer; }
  const std::shared_ptr<Buffer>& buffer(NodeId id) const { return buffers_[nodes_[id].value]; }

  /// Empty for a kind without children. A dict's keys and values alternate.
  std::span<const NodeId> children(NodeId id) const {
    const Node& node = nodes_[id];
    if (!has_children(node.kind)) return {};
    return {edges_.data() + node.value, node.size};
  }
  NodeId child(NodeId id, std::size_t index) const { return edges_[nodes_[id].value + index]; }

  NodeId add_int(std::int64_t value) {
    return add({Kind::Int, 0, false, 0, static_cast<std::uint64_t>(value)});
  }
  NodeId add_float(double value) {
    return add({Kind::Float, 0, false, 0, std::bit_cast<std::uint64_t>(value)});
  }
  /// Copies `text`. Long text goes into a buffer of its own.
  NodeId add_text(Kind kind, std::string_view text);
  NodeId add_str(std::string_view text) { return add_text(Kind::Str, text); }
  /// Adds a Buffer node, or text of the given kind that is kept in `buffer`.
  NodeId add_buffer(Kind kind, std::shared_ptr<Buffer> buffer);
  NodeId add_node(Kind kind, std::span<const NodeId> children, std::uint8_t tag = 0);
  NodeId add_node(Kind kind, std::initializer_list<NodeId> children, std::uint8_t tag = 0) {
    return add_node(kind, std::span(children.begin(), children.size()), tag);
  }

  /// Adds a node that others can refer to before `define` says what it is.
  NodeId add_placeholder() { return add({}); }
  /// Makes `id` a node with `count` children, each None until `set_child`.
  void define(NodeId id, Kind kind, std::size_t count, std::uint8_t tag = 0);
  void set_child(NodeId id, std::size_t index, NodeId child) {
    edges_[nodes_[id].value + index] = child;
  }

  /// Text of this many bytes or more is kept in a buffer.
  static constexpr std::size_t kLongText = 4096;

 private:
  struct Node {
    Kind kind = Kind::None;
    std::uint8_t tag = 0;
    bool in_buffer = false;
    std::uint32_t size = 0;
    std::uint64_t value = 0;  // The number itself, or a position in edges_, text_ or buffers_.
  };

  NodeId add(const Node& node) {
    if (nodes_.size() == UINT32_MAX) [[unlikely]] {
      throw_too_large();
    }
    nodes_.push_back(node);
    return static_cast<NodeId>(nodes_.size() - 1);
  }
  [[noreturn]] static void throw_too_large();
  std::string_view buffered_text(NodeId id) const;

  std::vector<Node> nodes_;
  std::vector<NodeId> edges_;
  std::string text_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
  NodeId root_ = kNone;
};

/// For each node, how many times the root or a node that it reaches refers to it.
std::vector<std::uint32_t> count_references(const Graph& graph);

}  // namespace firkin
