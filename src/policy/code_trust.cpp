#include "policy/code_trust.h"

#include <fmt/core.h>

#include <algorithm>

#include "firkin/code.h"
#include "graph/text.h"

namespace firkin {
namespace {

using Form = CodeNode::Form;

std::string reason_for_digest(const CodeNode& code, bool has_bytecode, bool can_be_named) {
  const std::string name = printable(code.dotted());
  std::string reason = fmt::format("it is the stored code of {}, {}",
                                   code.form == Form::Cell ? "a closure's variable" : name,
                                   has_bytecode ? "and holds bytecode, which has no readable source"
                                                : "which `firkin code` and audit(file).code show");
  if (code.importable) return reason + ". It serves if that name cannot be imported";
  if (!can_be_named) return reason;
  return reason +
         fmt::format(". To use a definition of your own instead, trust that, or \"{}\"", name);
}

}  // namespace

CodeTrust::CodeTrust(const Graph& graph, const std::vector<NodeId>& code, const Trust& trust,
                     bool vouched, const Limits& limits, const OnNeed& on_need)
    : graph_(graph), trust_(trust), vouched_(vouched) {
  if (code.empty()) return;
  exposed_ = find_exposed(graph);
  digests_.emplace(graph, CodeDigests::Numbers::LeftOut, limits);

  // One live object cannot stand in for two definitions, such as two lambdas. So a name means the
  // one that could be imported, or else the only one that the model holds directly, or at all.
  const auto rank = [&](NodeId id) {
    return CodeNode(graph, id).importable ? 2 : int{exposed_[id]};
  };
  std::map<std::string, std::pair<int, std::size_t>> best;
  for (const NodeId id : code) {
    definitions[id].name = CodeNode(graph, id).dotted();
    auto& [top, count] = best[definitions[id].name];
    count = rank(id) > top ? 1 : count + (rank(id) == top ? 1 : 0);
    top = std::max(top, rank(id));
  }
  const auto has_name = [&](NodeId id) {
    const CodeNode node(graph, id);
    return node.importable || (!node.name.empty() && best.at(definitions[id].name) ==
                                                         std::pair(rank(id), std::size_t{1}));
  };

  // A caller who pinned a module's stored code by digest gets none of the installed module.
  std::set<std::string_view> pinned;
  for (const NodeId id : code) {
    if (!exposed_[id]) continue;
    judge_exposed(id, has_name(id), on_need);
    const CodeNode node(graph, id);
    if (node.importable && !definitions[id].by_name) pinned.insert(node.module);
  }
  for (const NodeId id : code) {
    if (exposed_[id]) continue;
    const CodeNode node(graph, id);
    Plan::Definition& definition = definitions[id];
    definition.stored = node.is_stored();
    definition.by_name = (has_name(id) && trust.contains(definition.name)) ||
                         (node.importable && (!node.is_stored() || !pinned.contains(node.module)));
  }
  find_buildable();

  // What the digest of code that is only named would cover counts for nothing.
  if (std::ranges::none_of(code, [&](NodeId id) {
        return !definitions[id].digest.empty() && !definitions[id].stored;
      })) {
    return;
  }
  digests_.emplace(graph, CodeDigests::Numbers::LeftOut, limits);
  for (const NodeId id : code) {
    if (exposed_[id] && definitions[id].stored) digests_->of(id);
  }
}

void CodeTrust::judge_exposed(NodeId id, bool named, const OnNeed& on_need) {
  const CodeNode code(graph_, id);
  Plan::Definition& definition = definitions[id];
  definition.by_name = named && (trust_.contains(definition.name) || (vouched_ && code.importable));
  if (code.is_stored()) {
    definition.digest = digests_->text_of(id);
    definition.stored = vouched_ || trust_.contains(definition.digest);
  }
  if (definition.by_name || definition.stored) return;

  if (code.form == Form::Opaque) {
    return on_need(printable(definition.name), id,
                   named
                       ? "it is bytecode from cloudpickle or dill, which firkin never runs. Trust "
                         "a function or class of this name to use that in its place"
                       : "it is bytecode from cloudpickle or dill, which firkin never runs, and "
                         "more than one has this name, so none can be replaced");
  }
  if (code.importable) {
    on_need(printable(definition.name), id,
            code.form == Form::Module ? "it is a module, which would be imported"
                                      : "it is not in firkin's catalog");
  }
  if (!code.is_stored()) return;
  on_need(definition.digest, id,
          reason_for_digest(code, digests_->of(id).has_bytecode,
                            named && is_importable_name(definition.name)));
  // What it holds is judged as if it were trusted, so that one report has all the needs.
  definition.stored = true;
}

void CodeTrust::find_buildable() {
  buildable_.resize(graph_.size());
  buildable_[graph_.root()] = true;
  for (std::vector<NodeId> pending{graph_.root()}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (graph_.kind(id) == Kind::Code && !definitions.at(id).stored) continue;
    for (const NodeId child : graph_.children(id)) {
      if (!buildable_[child]) pending.push_back(child);
      buildable_[child] = true;
    }
  }
}

bool CodeTrust::covers(NodeId id) { return digests_ && !exposed_[id] && digests_->fixes(id); }

}  // namespace firkin
