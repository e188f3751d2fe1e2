#pragma once
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "firkin/nodes.h"
#include "graph/live_arrays.h"
#include "graph/node_table.h"
#include "python.h"

namespace firkin {

/// Turns live objects into a graph, without changing them and without recursion. The graph borrows
/// the memory of arrays and long strings, which this object keeps alive. Needs the GIL throughout.
class Capture {
 public:
  /// `saving` is a `firkin._saving.Saving`, which says how to save each type and what to leave out.
  Capture(nb::handle root, nb::handle saving);

  /// Whether everything could be saved. If not, the graph has gaps and must not be used.
  bool is_whole() const { return failures_.empty(); }
  const Graph& graph() const { return graph_; }
  /// The live object behind each node that has children.
  std::unordered_map<NodeId, nb::handle> objects() const;
  /// What `firkin._findings.report` takes: the failures, the notes, what was left out, and the
  /// patterns that matched nothing.
  nb::tuple findings() const;
  /// The top-level modules that the objects came from.
  const std::set<std::string>& packages() const { return packages_; }

 private:
  /// An object that has a node. It is described when the cursor reaches it.
  struct Found {
    nb::object object;
    NodeId id;
    /// How many reducers in a row made it and nothing else holds it; 0 for a part of the model.
    std::uint16_t freshness;
    bool in_memo;
  };

  struct Failure {
    NodeId id;
    std::string subject;
    std::string reason;
    nb::object error;
  };

  struct Remark {
    NodeId id;
    nb::handle object;
    nb::object notes;
  };

  /// An object that refers to others weakly, and how many of those were saved when it was
  /// described.
  struct Weak {
    NodeId id;
    nb::handle object;
    nb::object weakly;
    std::size_t kept;
  };

  /// What an Object node is to hold, as Python objects. A null handle stands for an absent part.
  struct Recipe {
    How how = How::Call;
    nb::object callee, via, args, keywords, items, entries, state, setter;
  };

  struct KnownDType {
    nb::object dtype;
    NodeId id;
    std::vector<ByteRange> padding;
  };

  // capture.cpp: the walk, and Python's own types.
  NodeId add(PyObject* object);
  NodeId add_int(PyObject* object);
  NodeId add_float(PyObject* object);
  NodeId add_str(PyObject* object);
  NodeId add_short_text(Kind kind, std::string_view text);
  NodeId add_long_text(Kind kind, PyObject* owner, std::string_view text);
  NodeId add_later(PyObject* object);
  template <class Make>
  NodeId remember(PyObject* object, Make make);
  void remember_all();
  void describe_found();
  bool intercept(nb::handle object, NodeId id);
  bool describe_container(PyObject* object, NodeId id);
  void describe_sequence(PyObject* sequence, NodeId id, Kind kind);
  void describe_dict(PyObject* dict, NodeId id, Kind kind);
  void describe_other(nb::handle object, NodeId id);
  void attempt(nb::handle object, NodeId id, const std::function<void()>& describe);

  // capture_pruning.cpp: what is left out once the whole model is known.
  void prune();
  void exclude_paths();
  void name_unsavable_code();
  bool describe_weak(const std::vector<std::uint32_t>& references);

  // capture_object.cpp: the pickling protocols and adapters.
  void describe_object(nb::handle object, NodeId id);
  void describe_saved(nb::handle object, NodeId id, nb::object saved);
  void describe_definition(nb::handle definition, NodeId id);
  nb::object reduce(nb::handle object);
  Recipe interpret(nb::handle object, nb::handle reduced);
  void describe_recipe(nb::handle object, NodeId id, const Recipe& recipe);
  void refuse_registered_cycles();
  void describe_global(nb::handle name, NodeId id);
  NodeId add_global(nb::handle name);
  NodeId add_parts(const nb::object& parts);
  NodeId add_unshared(nb::handle container, Kind kind);
  NodeId add_state(nb::handle object, const Recipe& recipe);

  // capture_numpy.cpp and capture_dtype.cpp.
  bool describe_numpy(nb::handle object, NodeId id);
  bool describe_scalar(nb::handle scalar, NodeId id);
  void describe_array(nb::handle array, NodeId id);
  std::vector<NodeId> add_array_items(nb::handle array);
  void share_object_views();
  const KnownDType& add_dtype(nb::handle dtype);
  NodeId add_dtype_fields(nb::handle dtype, std::vector<ByteRange>& padding);
  NodeId add_dtype_options(nb::handle dtype);

  nb::object hooks_ = nb::module_::import_("firkin._saving");
  nb::object recipe_type_ = hooks_.attr("Recipe");
  nb::object name_type_ = hooks_.attr("Name");
  nb::object definition_type_ = hooks_.attr("Definition");
  nb::object noted_type_ = hooks_.attr("Noted");
  nb::object weakly_type_ = hooks_.attr("Weakly");
  nb::object saving_;
  bool intercepts_;

  std::vector<Found> found_;
  std::size_t described_ = 0;
  std::size_t remembered_ = 0;
  std::unordered_map<PyObject*, NodeId> memo_;
  std::vector<nb::object> kept_;
  /// Whether code has run since the container at hand was found, which may have shared its items.
  bool remember_everything_ = true;
  std::uint16_t freshness_ = 0;

  NodeTable texts_;
  std::map<std::pair<NodeId, NodeId>, NodeId> globals_;
  std::unordered_map<PyObject*, nb::object> savers_;
  std::unordered_map<PyObject*, nb::object> interceptors_;
  std::unordered_map<PyObject*, KnownDType> dtypes_;
  std::map<std::vector<std::int64_t>, NodeId> dtypes_by_content_;
  std::vector<LiveArray> arrays_;
  std::vector<LiveArray> object_arrays_;
  std::vector<NodeId> sets_;
  std::vector<NodeId> registered_;

  std::vector<Failure> failures_;
  std::vector<Remark> remarks_;
  std::vector<Weak> weak_;
  /// Objects that are left out for their type, and places that are left out for their path.
  std::vector<NodeId> unwanted_;
  std::vector<std::pair<std::string, std::string>> left_out_;
  std::vector<std::string> unmatched_;
  std::set<std::string> packages_;
  Graph graph_;
};

/// The name of an object's class, or of a class itself, for messages.
std::string subject_of(nb::handle object);

}  // namespace firkin
