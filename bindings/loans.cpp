#include "loans.h"

#include <algorithm>

#include "firkin/code.h"
#include "graph/paths.h"
#include "policy/catalog.h"

namespace firkin {
namespace {

/// Guarded by the GIL. It is never destroyed, since Python may be gone by then.
struct Loans {
  std::vector<nb::object> objects;  ///< Weak references.
  std::size_t prune_at = 64;
  std::set<std::string, std::less<>> names;

  void add(nb::handle object) {
    objects.push_back(own(PyWeakref_NewRef(object.ptr(), nullptr)));
    if (objects.size() < prune_at) return;
    std::erase_if(objects, [](const nb::object& weak) { return weak().is_none(); });
    prune_at = 64 + 2 * objects.size();
  }
};

Loans& loans() {
  static auto* const all = new Loans;
  return *all;
}

std::string name_of(const Graph& graph, NodeId id) {
  return graph.kind(id) == Kind::Code ? CodeNode(graph, id).dotted()
                                      : GlobalNode(graph, id).dotted();
}

/// For each Global or Code that is there by trust, whether it is outside the catalog. A signature
/// does not show which listed objects needed it, so then they all count.
std::unordered_map<NodeId, bool> find_granted(const Plan& plan) {
  std::unordered_map<NodeId, bool> granted;
  for (const auto& [id, wanted] : plan.imports()) {
    if (!wanted.trusted_as.empty()) granted[id] = find_entry(wanted.module, wanted.name) == nullptr;
  }
  for (const auto& [id, definition] : plan.definitions()) granted[id] = true;
  return granted;
}

}  // namespace

bool relies_on_trust(const Plan& plan) { return !find_granted(plan).empty(); }

void record_loans(const Plan& plan, Vouched vouched, const Builder& builder) {
  const Graph& graph = plan.graph();
  const auto granted = find_granted(plan);
  std::vector<bool> seen(graph.size());
  std::vector<bool> recorded(graph.size());
  // A node, and the nearest object around it that can be followed.
  std::vector<std::pair<NodeId, NodeId>> pending;
  const auto reach = [&](NodeId id, NodeId owner, bool makes_an_object) {
    const auto found = granted.find(id);
    if (found == granted.end()) {
      if (!seen[id]) pending.emplace_back(id, owner);
    } else if (owner != kNone) {
      if (!recorded[owner]) loans().add(builder.kept(owner));
      recorded[owner] = true;
    } else if (makes_an_object ? found->second || vouched == Vouched::No
                               : found->second && graph.kind(id) == Kind::Global) {
      // Stored code carries its own mark, and every lambda has the same name.
      loans().names.insert(name_of(graph, id));
    }
    seen[id] = true;
  };
  for (reach(graph.root(), kNone, false); !pending.empty();) {
    auto [id, owner] = pending.back();
    pending.pop_back();
    const bool is_object = graph.kind(id) == Kind::Object;
    const nb::handle object = is_object ? builder.kept(id) : nb::handle();
    if (object.is_valid() && PyType_SUPPORTS_WEAKREFS(Py_TYPE(object.ptr()))) owner = id;
    for (const NodeId child : graph.children(id)) {
      if (has_children(graph.kind(child)))
        reach(child, owner, is_object && child == ObjectNode(graph, id).callee);
    }
  }
}

std::string find_loan(const Capture& capture) {
  if (loans().objects.empty() && loans().names.empty()) return "";
  std::unordered_set<PyObject*> lent;
  for (std::size_t i = 0; i < loans().objects.size(); ++i) lent.insert(loans().objects[i]().ptr());
  const Graph& graph = capture.graph();
  const auto objects = capture.objects();
  const auto references = count_references(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Kind kind = graph.kind(id);
    if (references[id] == 0 || (kind != Kind::Global && kind < Kind::Object)) continue;
    const bool is_lent = kind == Kind::Object
                             ? objects.contains(id) && lent.contains(objects.at(id).ptr())
                             : loans().names.contains(name_of(graph, id));
    if (is_lent) return Paths(graph).to(id);
  }
  return "";
}

}  // namespace firkin
