#pragma once
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "firkin/nodes.h"
#include "models/invalid.h"

namespace firkin {

/// What the views over one graph have read. Shared parts could otherwise be checked again and
/// again, so the work is bounded; and arrays whose contents were checked must then be built as
/// private copies, so they are listed.
class Ledger {
 public:
  explicit Ledger(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}

  /// Throws LimitError once the total is over the budget.
  void charge(std::uint64_t bytes);
  void note_checked(NodeId array) { checked_arrays_.insert(array); }
  const std::unordered_set<NodeId>& checked_arrays() const { return checked_arrays_; }
  /// For an array that must share memory with no other, but may still map the file.
  void note_unshared(NodeId array) { unshared_arrays_.insert(array); }
  const std::unordered_set<NodeId>& unshared_arrays() const { return unshared_arrays_; }

 private:
  std::uint64_t max_bytes_;
  std::uint64_t used_ = 0;
  std::unordered_set<NodeId> checked_arrays_;
  std::unordered_set<NodeId> unshared_arrays_;
};

/// The integer in an Int, a bool or a numpy integer scalar.
std::optional<std::int64_t> integer_in(const Graph& graph, NodeId id);

/// A node, with accessors that throw UncheckedModel when it is not what they expect: a layout that
/// firkin does not know may still be sound. Borrows the graph and the ledger.
class Value {
 public:
  Value(const Graph& graph, NodeId id, Ledger& ledger, std::string_view name = "the object")
      : graph_(&graph), ledger_(&ledger), id_(id), name_(name) {}

  const Graph& graph() const { return *graph_; }
  Ledger& ledger() const { return *ledger_; }
  NodeId id() const { return id_; }
  Kind kind() const { return graph_->kind(id_); }
  /// The nearest attribute's name, for messages.
  std::string_view name() const { return name_; }

  bool is_none() const { return id_ == kNone; }
  bool is_array() const { return kind() == Kind::Array || kind() == Kind::ObjectArray; }
  bool is_text(std::string_view text) const { return graph_->is_text(id_, text); }
  /// For an Object, its class's name without the module; else empty.
  std::string_view class_name() const;

  /// An attribute or adapter field of an Object, or the value under a key of a Dict. `name` must
  /// outlive the result.
  std::optional<Value> find(std::string_view name) const;
  /// Like `find`, but a value of None also counts as absent.
  std::optional<Value> find_set(std::string_view name) const;
  Value operator[](std::string_view name) const;
  Value args() const;
  Value state() const;

  /// The children of a List, Tuple or Dict (keys and values in turn), or an ObjectArray's items.
  std::vector<Value> items() const;
  Value item(std::size_t index) const;
  std::size_t item_count() const { return item_ids().size(); }

  std::int64_t integer() const;
  /// The bytes of a Str, Bytes or ByteArray.
  std::string_view text() const;
  std::vector<std::int64_t> shape() const;
  /// The number of elements of an array.
  std::int64_t size() const;
  /// The shape of an array that must have this many dimensions.
  std::vector<std::int64_t> shape(std::size_t dimensions) const;
  /// Throws InvalidModel unless this is an array of exactly that shape.
  void expect_shape(const std::vector<std::int64_t>& expected) const;

  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  Value at(NodeId id, std::string_view name) const { return {*graph_, id, *ledger_, name}; }
  std::span<const NodeId> item_ids() const;

  const Graph* graph_;
  Ledger* ledger_;
  NodeId id_;
  std::string_view name_;
};

}  // namespace firkin
