#include "proof.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "capture.h"
#include "firkin/select.h"
#include "modules.h"
#include "proof/rounding.h"
#include "proof/sample.h"
#include "streams.h"

namespace firkin {
namespace {

using namespace nb::literals;

/// The module of the class of an Object, if it has a name. Else nothing.
std::string_view module_of(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Object) return "";
  const NodeId callee = ObjectNode(graph, id).callee;
  return graph.kind(callee) == Kind::Global ? GlobalNode(graph, callee).module : "";
}

/// A decision tree is by far the largest part of a forest, and predicting only reads it.
bool is_shared_as_it_is(const Graph& graph, NodeId id) {
  return module_of(graph, id) == "sklearn.tree._tree";
}

/// A captured graph borrows the caller's arrays. This gives the model arrays of its own, but for
/// the large ones of a library's model, which become read-only views as if they were mapped.
void detach_arrays(Graph& graph, bool may_view) {
  constexpr std::size_t kTooLargeToCopy = 16 << 20;
  std::unordered_map<NodeId, NodeId> detached;
  std::vector<bool> seen(graph.size());
  for (std::vector<NodeId> pending{graph.root()}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (is_shared_as_it_is(graph, id)) continue;
    for (const NodeId child : graph.children(id)) {
      if (!seen[child] && has_children(graph.kind(child))) pending.push_back(child);
      seen[child] = true;
    }
    if (graph.kind(id) != Kind::Array) continue;
    const NodeId storage = ArrayNode(graph, id).storage();
    if (graph.kind(storage) != Kind::Buffer) continue;
    const auto [found, added] = detached.try_emplace(storage);
    if (added) {
      const Buffer& borrowed = *graph.buffer(storage);
      const bool viewed = may_view && borrowed.size() >= kTooLargeToCopy;
      Memory memory = viewed ? borrowed.memory() : Memory::allocate(borrowed.size());
      memory.mapped = viewed;
      if (!viewed) borrowed.read(0, memory.bytes);
      found->second = graph.add_buffer(Kind::Buffer, Buffer::over(std::move(memory)));
    }
    graph.set_child(id, ArrayNode::kStorage, found->second);
  }
}

/// The copy is audited as a loaded model is, so an impossible one never reaches native code.
nb::tuple copy_part(const Capture& capture, std::string_view path, bool with_trust,
                    nb::handle loading) {
  const Plan plan = without_gil([&] {
    Graph graph = capture.graph();
    graph.set_root(select(graph, path));
    make_steady(graph);
    detach_arrays(graph, !with_trust);
    return Plan(std::move(graph), {}, {}, with_trust ? Vouched::Yes : Vouched::No);
  });
  Builder builder(plan, loading);
  for (const auto& [id, object] : capture.objects()) {
    if (plan.references()[id] != 0 && is_shared_as_it_is(plan.graph(), id))
      builder.reuse(id, object);
  }
  return build_copy(plan, builder);
}

std::vector<std::string> find_captured_models(const Capture& capture, nb::handle is_model) {
  if (is_model.is_none()) return find_models(capture.graph(), {});
  std::unordered_map<NodeId, nb::handle> live;
  for (const auto& [id, object] : capture.objects()) live.emplace(id, object);
  return find_models(capture.graph(), [&](NodeId id) {
    const auto found = live.find(id);
    return found != live.end() && nb::cast<bool>(is_model(found->second));
  });
}

}  // namespace

nb::tuple build_copy(const Plan& plan, Builder& builder) {
  const Graph& graph = plan.graph();
  std::vector<NodeId> boosters;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (plan.references()[id] == 0) continue;
    const std::string_view module = module_of(graph, id);
    if (module.starts_with("xgboost") || module.starts_with("lightgbm")) boosters.push_back(id);
  }
  for (const NodeId id : boosters) builder.keep(id);
  const nb::object model = builder.build();
  nb::list built;
  for (const NodeId id : boosters) {
    if (builder.kept(id).is_valid()) built.append(builder.kept(id));
  }
  return nb::make_tuple(model, has_foreign_root(graph), built);
}

void bind_proof(nb::module_& module) {
  module.def("find_models", find_captured_models, "capture"_a, "is_model"_a.none());
  module.def("copy_part", copy_part);
  module.def("rounding_tolerance", rounding_tolerance);
  module.def("rounding_scales", rounding_scales);
  module.def("encode_sample", [](const Capture& capture) {
    if (!capture.is_whole()) throw UnsavableError("the sample cannot be saved.");
    const std::string bytes = encode_sample(judge_sample(capture.graph(), {}).graph());
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("read_sample", [](const File& file, nb::handle loading) {
    const Plan plan = without_gil([&] { return judge_sample(file.read_sample(), file.limits()); });
    return Builder(plan, loading).build();
  });
  module.def("read_plain", [](const File& file, nb::handle loading) {
    const Plan plan = without_gil([&] { return judge_sample(file.read_graph(), file.limits()); });
    return Builder(plan, loading).build();
  });
  module.def("recorded_versions", [](const File& file) {
    return recorded_versions(without_gil([&] { return file.read_description(); }));
  });
}

}  // namespace firkin
