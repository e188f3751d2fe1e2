#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "firkin/graph.h"

// Named access to the children of structured nodes. Each class borrows the graph, and needs a node
// of its own kind in a well-formed graph, such as any that was read from a file.

namespace firkin {

/// A class, function or constant, by the name under which Python can import it.
struct GlobalNode {
  GlobalNode(const Graph& graph, NodeId id)
      : module(graph.text(graph.child(id, 0))), name(graph.text(graph.child(id, 1))) {}

  /// "module.name", the form that callers trust.
  std::string dotted() const { return std::string(module).append(".").append(name); }

  std::string_view module;
  std::string_view name;  ///< Dotted for a nested class or a method.
};

/// How an object comes to exist, before its items and state are set.
enum class How : std::uint8_t {
  New = 0,      ///< `callee.__new__(callee, *args, **keywords)`
  Call = 1,     ///< `callee(*args)`
  View = 2,     ///< `args[0].view(callee)`, for a subclass of numpy's array
  Method = 3,   ///< the method `callee`, bound to `args[0]`
  Adapted = 4,  ///< the adapter `via` makes a `callee` from `keywords`
};

struct ObjectNode {
  /// The order of the children. Those before kItems are needed to make the object.
  enum Slot : std::uint8_t {
    kCallee,
    kVia,
    kArgs,
    kKeywords,
    kItems,
    kEntries,
    kState,
    kSetter,
    kSlotCount
  };

  ObjectNode(const Graph& graph, NodeId id)
      : how(static_cast<How>(graph.tag(id))),
        callee(graph.child(id, kCallee)),
        via(graph.child(id, kVia)),
        args(graph.child(id, kArgs)),
        keywords(graph.child(id, kKeywords)),
        items(graph.child(id, kItems)),
        entries(graph.child(id, kEntries)),
        state(graph.child(id, kState)),
        setter(graph.child(id, kSetter)) {}

  /// The node that holds the object's named values: an adapter's keywords, or else the state.
  NodeId fields() const { return how == How::Adapted ? keywords : state; }

  How how;
  NodeId callee;    ///< A Global, or for How::Call perhaps a callable Object.
  NodeId via;       ///< A Str for How::Adapted, else None.
  NodeId args;      ///< A Tuple or None.
  NodeId keywords;  ///< A Tuple in which names and values alternate, or None.
  NodeId items;     ///< A Tuple of values to append, or None.
  NodeId entries;   ///< A Tuple in which keys and values alternate, or None.
  NodeId state;     ///< Anything; None for no state.
  NodeId setter;    ///< A callable that applies the state, or None.
};

/// A numpy dtype.
class DTypeNode {
 public:
  enum Slot : std::uint8_t { kCode, kItemSize, kFields, kBase, kShape, kOptions, kSlotCount };
  enum Flag : std::uint8_t { kHoldsObjects = 1, kAligned = 2, kRecord = 4, kLongLong = 8 };

  struct Field {
    std::string_view name;
    NodeId dtype;
    std::uint64_t offset;
    NodeId title;
  };

  DTypeNode(const Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  NodeId id() const { return id_; }
  /// numpy's type string, such as "<f8" or "<M8[ns]"; "|O" and "|T" for objects and free text.
  std::string_view code() const { return graph_->text(slot(kCode)); }
  /// The second letter of the code, which numpy calls the kind.
  char letter() const { return code()[1]; }
  std::uint64_t item_size() const {
    return static_cast<std::uint64_t>(graph_->integer(slot(kItemSize)));
  }
  bool has(Flag flag) const { return (graph_->tag(id_) & flag) != 0; }
  bool is_structured() const { return slot(kFields) != kNone; }
  std::vector<Field> fields() const;
  NodeId slot(Slot which) const { return graph_->child(id_, which); }
  /// A name for people, such as "float64" or "struct of 8 fields".
  std::string name() const;

 private:
  const Graph* graph_;
  NodeId id_;
};

/// An Array, which is a strided view of a buffer, or an ObjectArray, which lists its items.
class ArrayNode {
 public:
  /// An Array's children. An ObjectArray has the first two, and then its items.
  enum Slot : std::uint8_t { kDType, kShape, kStrides, kOffset, kStorage, kSlotCount };
  static constexpr std::size_t kFirstItem = 2;
  enum Flag : std::uint8_t { kReadOnly = 1, kFortran = 2 };
  static constexpr std::size_t kMaxDimensions = 64;

  ArrayNode(const Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  DTypeNode dtype() const { return {*graph_, slot(kDType)}; }
  std::size_t dimensions() const { return graph_->children(slot(kShape)).size(); }
  std::int64_t extent(std::size_t axis) const { return number(kShape, axis); }
  std::vector<std::int64_t> shape() const { return numbers(kShape); }
  /// The number of elements.
  std::uint64_t size() const;
  bool has(Flag flag) const { return (graph_->tag(id_) & flag) != 0; }
  NodeId slot(Slot which) const { return graph_->child(id_, which); }

  /// For an Array only. Strides and offset are in bytes.
  std::int64_t stride(std::size_t axis) const { return number(kStrides, axis); }
  std::vector<std::int64_t> strides() const { return numbers(kStrides); }
  std::uint64_t offset() const {
    return static_cast<std::uint64_t>(graph_->integer(slot(kOffset)));
  }
  /// A Buffer, or for a view of objects a one-dimensional ObjectArray.
  NodeId storage() const { return slot(kStorage); }
  bool is_c_contiguous() const;

  /// For an ObjectArray only: its items in C order, or one array for each field of its dtype.
  std::span<const NodeId> items() const { return graph_->children(id_).subspan(kFirstItem); }

 private:
  std::int64_t number(Slot which, std::size_t axis) const {
    return graph_->integer(graph_->child(slot(which), axis));
  }
  std::vector<std::int64_t> numbers(Slot which) const;

  const Graph* graph_;
  NodeId id_;
};

/// The value under the string `key` in a Dict, or in a Tuple whose names and values alternate.
/// Finds nothing in any other node. Of equal keys the last wins, as it does in Python.
std::optional<NodeId> find_key(const Graph& graph, NodeId pairs, std::string_view key);

}  // namespace firkin
