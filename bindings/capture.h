#pragma once
#include <map>
#include <set>
#include <unordered_map>

#include "firkin/nodes.h"
#include "graph/live_arrays.h"
#include "node_table.h"
#include "python.h"

namespace firkin {

/// Turns live objects into a graph, without changing them and without recursion. The graph borrows
/// the memory of arrays and long strings, which this object keeps alive. Needs the GIL throughout.
class Capture {
 public:
  /// Raises one UnsavableError that lists everything that cannot be saved.
  explicit Capture(nb::handle root);

  const Graph& graph() const { return graph_; }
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
  bool describe_container(PyObject* object, NodeId id);
  void describe_sequence(PyObject* sequence, NodeId id, Kind kind);
  void describe_dict(PyObject* dict, NodeId id, Kind kind);
  void describe_other(nb::handle object, NodeId id);
  [[noreturn]] void raise_failures() const;

  // capture_object.cpp: the pickling protocols and adapters.
  void describe_object(nb::handle object, NodeId id);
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

  std::vector<Found> found_;
  std::size_t remembered_ = 0;
  std::unordered_map<PyObject*, NodeId> memo_;
  std::vector<nb::object> kept_;
  /// Whether code has run since the container at hand was found, which may have shared its items.
  bool remember_everything_ = true;
  std::uint16_t freshness_ = 0;

  NodeTable texts_;
  std::map<std::pair<NodeId, NodeId>, NodeId> globals_;
  std::unordered_map<PyObject*, nb::object> savers_;
  std::unordered_map<PyObject*, KnownDType> dtypes_;
  std::map<std::vector<std::int64_t>, NodeId> dtypes_by_content_;
  std::vector<LiveArray> arrays_;
  std::vector<LiveArray> object_arrays_;
  std::vector<NodeId> sets_;
  std::vector<NodeId> registered_;

  std::vector<Failure> failures_;
  nb::object first_error_;
  std::set<std::string> packages_;
  Graph graph_;
};

}  // namespace firkin
