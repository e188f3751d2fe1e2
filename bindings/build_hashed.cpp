#include <algorithm>

#include "build.h"
#include "firkin/error.h"
#include "graph/cycles.h"
#include "graph/paths.h"

namespace firkin {
namespace {

/// Puts `contents`, a tuple of elements or of keys and values in turn, into a set or mapping.
void insert_all(nb::handle container, nb::handle contents, bool is_set) {
  PyObject** items = PySequence_Fast_ITEMS(contents.ptr());
  const Py_ssize_t size = PyTuple_GET_SIZE(contents.ptr());
  const auto set_item = PyDict_CheckExact(container.ptr()) ? PyDict_SetItem : PyObject_SetItem;
  for (Py_ssize_t i = 0; i < size; i += is_set ? 1 : 2) {
    checked(is_set ? PySet_Add(container.ptr(), items[i])
                   : set_item(container.ptr(), items[i], items[i + 1]));
  }
}

/// From Python 3.14 a tuple keeps its first hash, though its members may have been unfinished then.
void forget_hash([[maybe_unused]] nb::handle key) {
#if PY_VERSION_HEX >= 0x030E0000
  if (!PyTuple_Check(key.ptr())) return;
  reinterpret_cast<PyTupleObject*>(key.ptr())->ob_hash = -1;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key.ptr()); ++i)
    forget_hash(PyTuple_GET_ITEM(key.ptr(), i));
#endif
}

/// Stands for the present hashes of the keys. A look-up cannot tell whether one has changed, since
/// a dict may come upon the very same object by chance.
std::uint64_t hashes_of(nb::handle contents, std::size_t step) {
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < nb::len(contents); i += step) {
    const nb::handle key = PyTuple_GET_ITEM(contents.ptr(), i);
    forget_hash(key);
    all = all * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(nb::hash(key));
  }
  return all;
}

/// An OrderedDict looks each key up to iterate, which fails once a hash has changed. So this reads
/// the dict beneath it.
void rehash(nb::handle container) {
  const auto list_items = PyDict_Check(container.ptr()) ? PyDict_Items : PySequence_List;
  const nb::object contents = own(list_items(container.ptr()));
  container.attr("clear")();
  for (const nb::handle item : contents) {
    if (PyDict_Check(container.ptr())) {
      container[item[0]] = item[1];
    } else {
      checked(PySet_Add(container.ptr(), item.ptr()));
    }
  }
}

bool is_set(Kind kind) { return kind == Kind::Set || kind == Kind::FrozenSet; }

}  // namespace

nb::object Builder::make_hashed(NodeId id, nb::object shell) {
  const Kind kind = graph_.kind(id);
  if (!shell.is_valid() && kind != Kind::FrozenSet) {
    shell = own(kind == Kind::Set ? PySet_New(nullptr) : PyDict_New());
  }
  return fill_hashed(id, id, std::move(shell), make_sequence(graph_.children(id), false));
}

/// Fills `container`, the object of the node `id`, with the children of `holder`. A frozenset has
/// no container yet, and is returned.
nb::object Builder::fill_hashed(NodeId id, NodeId holder, nb::object container,
                                const nb::object& contents) {
  const bool elements = is_set(graph_.kind(holder));
  const std::size_t step = elements ? 1 : 2;
  const auto children = graph_.children(holder);
  const std::uint32_t cycle = cycle_of_.empty() ? 0 : cycle_of_[id];
  bool keys_on_cycle = false;
  for (std::size_t i = 0; cycle != 0 && i < children.size(); i += step) {
    if (cycle_of_[children[i]] != cycle) continue;
    keys_on_cycle = true;
    prepare_for_hashing(children[i]);
  }

  const bool can_wait =
      keys_on_cycle && container.is_valid() && (elements || PyDict_Check(container.ptr()));
  bool filled = false;
  std::uint64_t hashes = 0;
  try {
    if (keys_on_cycle) hashes = hashes_of(contents, step);
    limit_equal_hashes(holder, contents, step);
    if (container.is_valid()) {
      insert_all(container, contents, elements);
    } else {
      container = own(PyFrozenSet_New(contents.ptr()));
    }
    // Keys that lack their state may all look equal.
    filled = !keys_on_cycle || nb::len(container) >= children.size() / step;
  } catch (const nb::python_error& error) {
    if (!can_wait || !is_ordinary(error)) throw;
  }
  if (!filled && can_wait) container.attr("clear")();
  if (can_wait || (keys_on_cycle && elements)) {
    cycles_[cycle].unsettled.push_back(
        {holder, container, contents, filled ? std::optional(hashes) : std::nullopt});
  }
  return container;
}

/// Strings have seeded hashes, and only a handful of machine numbers share one.
void Builder::limit_equal_hashes(NodeId holder, nb::handle contents, std::size_t step) const {
  const std::uint64_t limit = plan_.limits().max_equal_hashes;
  const auto children = graph_.children(holder);
  if (children.size() / step <= limit) return;
  std::vector<Py_hash_t> hashes;
  for (std::size_t i = 0; i < children.size(); i += step) {
    const Kind kind = graph_.kind(children[i]);
    if (has_children(kind) || kind == Kind::BigInt)
      hashes.push_back(nb::hash(PyTuple_GET_ITEM(contents.ptr(), i)));
  }
  std::ranges::sort(hashes);
  for (std::size_t i = limit; i < hashes.size(); ++i) {
    if (hashes[i] == hashes[i - limit]) {
      throw_over_limit("too many keys of one dict or set have the same hash", "max_equal_hashes",
                       limit);
    }
  }
}

/// Gives an unfinished key those of its attributes that exist, which is usually all that its
/// `__hash__` reads. The audit has bounded the depth of keys.
void Builder::prepare_for_hashing(NodeId key) {
  if (graph_.kind(key) == Kind::Tuple) {
    for (const NodeId part : graph_.children(key)) prepare_for_hashing(part);
  }
  if (graph_.kind(key) != Kind::Object || stages_[key] == Stage::Done) return;
  const ObjectNode node(graph_, key);
  const nb::handle object = slots_[key].object;
  if (graph_.kind(node.state) != Kind::Dict || node.how == How::Adapted || node.setter != kNone ||
      Py_TYPE(object.ptr())->tp_hash == PyBaseObject_Type.tp_hash ||
      nb::hasattr(object.type(), "__setstate__") || !prepared_.insert(key).second) {
    return;
  }
  const nb::object attributes = object.attr("__dict__");
  const auto pairs = graph_.children(node.state);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const NodeId value = pairs[i + 1];
    if (graph_.kind(pairs[i]) != Kind::Str) continue;
    if (!has_children(graph_.kind(value))) {
      attributes[make_leaf(pairs[i])] = make_leaf(value);
    } else if (stages_[value] == Stage::Done && slots_[value].object != nullptr) {
      attributes[make_leaf(pairs[i])] = nb::handle(slots_[value].object);
    }
  }
}

void Builder::find_cycles_once() {
  if (!cycle_of_.empty()) return;
  cycle_of_ = find_cycles(graph_);
  cycles_.resize(*std::ranges::max_element(cycle_of_) + 1);
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (stages_[id] != Stage::Done) ++cycles_[cycle_of_[id]].unfinished;
  }
}

/// Every object on the cycle now has its state, and so its final hash.
void Builder::settle(Cycle& cycle) {
  for (const Unsettled& each : std::exchange(cycle.unsettled, {})) {
    const bool frozen = PyFrozenSet_CheckExact(each.container.ptr());
    const bool waited = !each.hashes, elements = is_set(graph_.kind(each.id));
    if (hashes_of(each.contents, elements ? 1 : 2) == each.hashes) continue;
    // If nothing kept the container, whatever it was given to has copied it while it was empty.
    if (frozen || (waited && Py_REFCNT(each.container.ptr()) == 1)) {
      throw IncompatibleError(
          "cannot load " + Paths(graph_).to(each.id) +
          ": its keys need their state to be hashed, but that state in turn needs this container. "
          "Give their class a __getnewargs__ and __new__ that set what __hash__ reads.");
    }
    if (waited) {
      limit_equal_hashes(each.id, each.contents, elements ? 1 : 2);
      insert_all(each.container, each.contents, elements);
    } else {
      rehash(each.container);
    }
  }
}

}  // namespace firkin
