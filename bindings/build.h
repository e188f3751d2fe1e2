#pragma once
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "firkin/audit.h"
#include "firkin/nodes.h"
#include "policy/digest.h"
#include "python.h"

namespace firkin {

class Capture;

/// Makes live objects from a plan, without recursion. Needs the GIL throughout.
///
/// A node is made once its children are, unless it is on a cycle: then something on the cycle is
/// first made empty, as a shell, and filled afterwards.
class Builder {
 public:
  /// `loading` is a `firkin._loading.Loading`, which imports names and makes stored code.
  Builder(const Plan& plan, nb::handle loading);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  /// Before `build`: takes `object` for a node that is on no cycle, instead of making one.
  void reuse(NodeId id, nb::handle object) { reused_.emplace_back(id, nb::borrow(object)); }
  /// Before `build`: holds on to the object of this node, for `kept`.
  void keep(NodeId id) { kept_.push_back(id); }
  /// Null if the node was never made.
  nb::handle kept(NodeId id) const { return slots_[id].object; }

  /// Throws UntrustedError, before importing anything, if the plan has needs.
  nb::object build();

  /// Whether any array is a view of a mapped file.
  bool mapped_any() const { return mapped_any_; }

 private:
  enum class Stage : std::uint8_t { Waiting, Open, Done };

  struct Slot {
    PyObject* object = nullptr;
    std::uint32_t uses = 0;  ///< References that have yet to take the object.
    std::uint32_t next = 0;  ///< The first child that is not known to exist.
  };

  /// A set or dict on a cycle, whose keys may not have had their final hashes when it was filled.
  struct Unsettled {
    NodeId id;
    nb::object container;
    nb::object contents;
    /// Those that the keys had when they went in. Absent if it is still empty.
    std::optional<std::uint64_t> hashes;
  };

  /// A value that a function, class or cell captured.
  struct Binding {
    nb::object holder;
    NodeId name;
    NodeId value;
  };

  struct Cycle {
    std::size_t unfinished = 0;
    std::vector<Unsettled> unsettled;
    std::size_t open_classes = 0;
    std::vector<Binding> waiting;
  };

  enum class CodeStep : std::uint8_t { Shell, Members, Values, Waiting };

  // build.cpp: the order of work, and Python's own types.
  void walk();
  bool descend(NodeId id);
  bool must_enter(NodeId child);
  bool wants_shell(NodeId id) const;
  void make_shell(NodeId id);
  void finish(NodeId id);
  nb::object make_whole(NodeId id);
  nb::object make_leaf(NodeId id);
  nb::object make_sequence(std::span<const NodeId> items, bool list);
  nb::object take(NodeId id);
  [[noreturn]] void raise_at(NodeId id, const nb::python_error& error) const;

  // build_hashed.cpp: sets and dicts, whose keys may be on a cycle.
  nb::object make_hashed(NodeId id, nb::object shell);
  nb::object fill_hashed(NodeId id, NodeId holder, nb::object container,
                         const nb::object& contents);
  void limit_equal_hashes(NodeId holder, nb::handle contents, std::size_t step) const;
  void prepare_for_hashing(NodeId key);
  void find_cycles_once();
  void settle(Cycle& cycle);

  // build_object.cpp.
  void import_names();
  void refuse_shadowing_keys() const;
  nb::object create_object(NodeId id);
  nb::object adapter_for(const ObjectNode& node, nb::handle type);
  void fill_object(NodeId id, nb::handle object);
  void set_attributes(NodeId id, nb::handle object, nb::handle state);

  // build_code.cpp: stored functions and classes.
  bool descend_code(NodeId id);
  bool must_wait(NodeId holder, NodeId value) const;
  std::optional<NodeId> next_waiting(Cycle& cycle);
  void bind(const Binding& binding);
  nb::object describe_code(NodeId id);

  // build_existing.cpp: what is used in their place.
  void use_existing_code();
  void find_existing(NodeId id);
  void adopt_parts(NodeId id, const Capture& live);
  void adopt(NodeId id, nb::handle object);

  // build_numpy.cpp.
  nb::object make_dtype(NodeId id);
  nb::object make_scalar(NodeId id);
  nb::object make_array(NodeId id);
  nb::object make_object_array(NodeId id);
  void fill_object_array(NodeId id, nb::handle array);

  const Plan& plan_;
  const Graph& graph_;
  nb::object loading_;
  nb::object hooks_ = nb::module_::import_("firkin._loading");

  std::vector<std::pair<NodeId, nb::object>> reused_;
  std::vector<NodeId> kept_;
  std::vector<Slot> slots_;
  std::vector<Stage> stages_;
  std::vector<NodeId> stack_;
  std::uint64_t steps_ = 0;
  std::uint64_t reentries_ = 0;
  std::unordered_map<NodeId, std::uint64_t> last_reentry_;

  std::vector<std::uint32_t> cycle_of_;
  std::vector<Cycle> cycles_;
  std::unordered_set<NodeId> prepared_;

  std::unordered_map<NodeId, CodeStep> code_steps_;
  std::optional<CodeDigests> fingerprints_;
  std::unordered_map<NodeId, nb::object> globals_;
  std::map<std::pair<NodeId, NodeId>, nb::object> adapters_;
  std::unordered_map<NodeId, nb::object> buffers_;
  std::size_t copied_bytes_ = 0;
  bool mapped_any_ = false;
};

/// The dict for None, or for a tuple in which names and values alternate.
nb::dict to_keywords(nb::handle flat);

}  // namespace firkin
