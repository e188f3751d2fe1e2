#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "firkin/error.h"
#include "firkin/nodes.h"
#include "graph/dtype_check.h"
#include "pickle/budget.h"

namespace firkin::pickle {

/// A graph on its way from a pickle to the form that firkin's own capture would give it.
///
/// It is not yet known to be well formed. Any child may be of any kind, but an Object has its eight
/// children, of which args, keywords, items and entries are Tuples or None; a Global has its two
/// names; and a DType, Scalar, Array or ObjectArray is sound. As with any Graph, a span or string
/// view dies with the next change.
class Draft {
 public:
  using Fields = std::vector<std::pair<std::string_view, NodeId>>;

  explicit Draft(Budget& budget) : budget_(budget) {}

  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }
  Budget& budget() { return budget_; }

  bool is(NodeId id, Kind kind) const { return graph_.kind(id) == kind; }
  bool is_global(NodeId id, std::string_view module, std::string_view name) const;
  /// Whether `id` is an Object with this callee.
  bool is_object(NodeId id, std::string_view module, std::string_view name) const;
  /// Whether the Object `id` is only a call, with no items, entries or state.
  bool is_bare(NodeId id) const;
  /// A copy of the children, which outlives changes.
  std::vector<NodeId> parts(NodeId id);
  std::vector<NodeId> args(NodeId object) { return parts(graph_.child(object, ObjectNode::kArgs)); }
  /// The value under a string in a Dict, or in a Tuple whose names and values alternate.
  std::optional<NodeId> find(NodeId pairs, std::string_view key);

  /// A Python 2 `str` is a Str if it is UTF-8, and Bytes if not. A rewrite that knows a slot to
  /// hold bytes says so with `as_bytes`.
  void mark_python2_str(NodeId id);
  bool is_python2_str(NodeId id) const { return id < python2_.size() && python2_[id]; }
  /// The contents of a Str.
  std::optional<std::string_view> text(NodeId id) const;
  /// The contents of Bytes, a ByteArray or a Python 2 `str`.
  std::optional<std::string_view> bytes(NodeId id) const;
  /// A Bytes or ByteArray node with those contents.
  std::optional<NodeId> as_bytes(NodeId id, Kind kind = Kind::Bytes);
  /// Those contents in a buffer that no other array has.
  std::shared_ptr<Buffer> take_buffer(NodeId id);

  /// The one node for this name, which is taken as it is given.
  NodeId global(std::string_view module, std::string_view name);
  NodeId tuple(const std::vector<NodeId>& items) { return graph_.add_node(Kind::Tuple, items); }
  NodeId dict(const Fields& fields) { return pairs(Kind::Dict, fields); }
  /// A new Object with no items, entries or state.
  NodeId object(How how, NodeId callee, const std::vector<NodeId>& args = {});
  NodeId adapted(NodeId type, std::string_view via, const Fields& fields, NodeId state = kNone);

  /// Throws unless the DType `id` is sound.
  void check_dtype(NodeId id);

  /// Changes how the Object `id` is made, and keeps its items, entries and state.
  void remake(NodeId id, How how, NodeId callee, const std::vector<NodeId>& args = {});
  /// Makes the Object `id` what an adapter would have saved. Its items and entries are dropped.
  void adapt(NodeId id, NodeId type, std::string_view via, const Fields& fields,
             NodeId state = kNone);
  /// Makes everything that refers to `id` refer to `with`, which may be of any kind.
  void replace(NodeId id, NodeId with);
  /// What stands for `id` now. Only a reference on a cycle can still be to a replaced node.
  NodeId resolve(NodeId id) const {
    return id < replaced_.size() && replaced_[id] != kNotReplaced ? follow(id) : id;
  }

 private:
  static constexpr NodeId kNotReplaced = UINT32_MAX;

  NodeId pairs(Kind kind, const Fields& fields);
  NodeId follow(NodeId id) const;

  Budget& budget_;
  Graph graph_;
  DTypeChecker dtypes_{graph_};
  std::vector<bool> python2_;
  mutable std::vector<NodeId> replaced_;
  std::unordered_set<const Buffer*> taken_;
  std::map<std::string, NodeId> globals_;
};

/// Reports a pickle that no library could have written. While an object is being rewritten, its
/// path is added to the message.
[[noreturn]] void throw_bad_pickle(std::string_view why);
/// The same for a fault that was found by a check which takes the file to be firkin's own.
[[noreturn]] void throw_bad_pickle(const CorruptFileError& malformed);

}  // namespace firkin::pickle
