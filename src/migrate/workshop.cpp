#include "migrate/workshop.h"

#include "migrate/steps.h"
#include "migrate/subclasses.h"
#include "models/budget.h"

namespace firkin::migration {

Workshop::Workshop(Graph& edited, const MigrateOptions& asked, Release target)
    : graph(edited), options(asked), installed(target), ledger(ledger_budget(asked.limits)) {}

NodeId Workshop::text(std::string_view text) {
  if (const auto found = texts_.find(text); found != texts_.end()) return found->second;
  const auto added = texts_.emplace(text, kNone).first;
  return added->second = graph.add_str(added->first);
}

NodeId Workshop::global(std::string_view module, std::string_view name) {
  const std::string own_name(name);  // Adding the module's text may move the graph's.
  const NodeId first = text(module);
  const NodeId second = text(own_name);
  const auto [found, added] = globals_.try_emplace({first, second});
  if (added) found->second = graph.add_node(Kind::Global, {first, second});
  return found->second;
}

NodeId Workshop::node_for(const Given& given) {
  const Given::Variant& held = given.held();
  if (const auto* flag = std::get_if<bool>(&held)) return *flag ? kTrue : kFalse;
  if (const auto* integer = std::get_if<std::int64_t>(&held)) return graph.add_int(*integer);
  if (const auto* real = std::get_if<double>(&held)) return graph.add_float(*real);
  if (const auto* string = std::get_if<std::string>(&held)) return text(*string);
  if (const auto* part = std::get_if<Part>(&held)) return part->id();
  return kNone;
}

std::string Workshop::class_of(NodeId id) const {
  if (graph.kind(id) != Kind::Object) return {};
  const NodeId callee = graph.child(id, ObjectNode::kCallee);
  if (graph.kind(callee) == Kind::Object) return {};
  const GlobalNode type(graph, callee);
  if (is_library_class(graph, callee)) {
    if (is_library_module(type.module)) return std::string(type.name);
    const Compat* compat = all_steps().find_compat(type.name);
    return compat != nullptr ? compat->base : "";
  }
  const auto [base, added] = bases_.try_emplace(callee);
  if (!added) return base->second;
  const auto given = options.bases.find(type.dotted());
  return base->second = given != options.bases.end() ? given->second : stored_base(graph, callee);
}

bool Workshop::is_subclass(NodeId id) const {
  return !class_of(id).empty() && !is_library_class(graph, graph.child(id, ObjectNode::kCallee));
}

void Workshop::enrol(NodeId id, bool is_estimator) {
  made.push_back({id, current.release, current.version, is_estimator});
}

}  // namespace firkin::migration
