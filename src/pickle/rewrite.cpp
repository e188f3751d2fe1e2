#include "pickle/rewrite.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "firkin/code.h"
#include "firkin/error.h"
#include "graph/paths.h"
#include "pickle/names.h"
#include "pickle/own_rules.h"
#include "policy/catalog.h"

namespace firkin::pickle {
namespace {

/// A helper may name a class that has a rule of its own, but never many times over.
constexpr int kMaxRounds = 8;

const Rule* find_rule(const Graph& graph, NodeId global) {
  static const auto rules = [] {
    std::map<Name, const Rule*> all;
    for (const auto table : {python_rules(), numpy_rules(), random_rules(), joblib_rules(),
                             dill_rules(), bytecode_rules(), library_rules()}) {
      for (const Rule& rule : table) all[{rule.module, rule.name}] = &rule;
    }
    return all;
  }();
  static constexpr Rule kCython{"", kCythonHelper, rewrite_cython};
  const GlobalNode name(graph, global);
  if (const auto found = rules.find({name.module, name.name}); found != rules.end())
    return found->second;
  if (name.name.starts_with(kCythonHelper)) return &kCython;
  for (const Name any : {Name{name.module, ""}, Name{}}) {
    if (const auto found = rules.find(any); found != rules.end()) return found->second;
  }
  return nullptr;
}

bool is_exact(const Rule* rule) { return rule != nullptr && !rule->name.empty(); }

class Rewriter {
 public:
  explicit Rewriter(Reading& reading)
      : reading_(reading),
        draft_(reading.draft),
        graph_(draft_.graph()),
        seen_(graph_.size()),
        understood_(graph_.size()) {}

  NodeId run(NodeId root) {
    graph_.set_root(root);
    visit(root);
    for (const NodeId id : reading_.actions) visit(id);
    for (const NodeId id : reading_.repeats) understood_[id] = true;
    root = draft_.resolve(root);
    reach(root);
    // Bytecode is reported as a whole, with all that went into setting it up.
    if (reached_bytecode_) return root;

    std::vector<NodeId> hidden;
    // From the last, so that a call's arguments are found with it.
    for (const NodeId action : reading_.actions | std::views::reverse) {
      const NodeId id = draft_.resolve(action);
      if (!is_hidden(id)) continue;
      hidden.push_back(id);
      reach(id);
    }
    if (hidden.empty()) return root;
    std::ranges::reverse(hidden);
    return draft_.adapted(draft_.global("pickle", "_Stop"), "pickles.discarded_calls",
                          {{"value", root}, {"discarded", draft_.tuple(hidden)}});
  }

 private:
  struct Frame {
    NodeId id;
    std::uint32_t next;
  };

  /// Children first. Nodes that rules add are in their final form, and are not entered.
  void visit(NodeId start) {
    const auto enter = [&](NodeId id) {
      if (id >= seen_.size() || seen_[id] || !has_children(graph_.kind(id))) return false;
      seen_[id] = true;
      open_.push_back({id, 0});
      return true;
    };
    enter(draft_.resolve(start));
    while (!open_.empty()) {
      const auto [id, next] = open_.back();
      if (next < graph_.children(id).size()) {
        const NodeId child = draft_.resolve(graph_.child(id, next));
        graph_.set_child(id, next, child);
        if (!enter(child)) ++open_.back().next;
        continue;
      }
      open_.pop_back();
      try {
        apply_rules(id);
      } catch (const CorruptFileError& error) {
        throw CorruptFileError(located(id, error));
      } catch (const IncompatibleError& error) {
        throw IncompatibleError(located(id, error));
      }
    }
  }

  std::string located(NodeId id, const Error& error) const {
    return "cannot read " + Paths(graph_).to(id) + ": " + error.what();
  }

  void apply_rules(NodeId id) {
    NodeId last = kNone;
    for (int round = 0;
         round < kMaxRounds && draft_.is(id, Kind::Object) && draft_.resolve(id) == id; ++round) {
      const ObjectNode object(graph_, id);
      if (object.callee == last || object.how == How::Adapted ||
          !draft_.is(object.callee, Kind::Global))
        return;
      last = object.callee;
      const bool before = understood_[id];
      const Rule* rule = rule_for(last);
      const bool rewritten =
          rule != nullptr && rule->rewrite != nullptr && rule->rewrite(draft_, id);
      understood_[id] = rewritten || before;
      if (rewritten) understood_names_.insert(last);
    }
  }

  const Rule* rule_for(NodeId global) {
    const auto [found, added] = rules_.try_emplace(global);
    if (added) found->second = find_rule(graph_, global);
    return found->second;
  }

  void reach(NodeId start) {
    reached_.resize(graph_.size());
    std::vector<NodeId> pending{start};
    reached_[start] = true;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      reached_bytecode_ |= is_bytecode(id);
      for (const NodeId given : graph_.children(id)) {
        if (!has_children(graph_.kind(given))) continue;
        const NodeId child = draft_.resolve(given);
        if (reached_[child]) continue;
        reached_[child] = true;
        pending.push_back(child);
      }
    }
  }

  /// Whether the model lacks this action, though no rule accounts for it.
  bool is_hidden(NodeId id) {
    if (reached_[id]) return false;
    if (is_bytecode(id)) return true;
    if (draft_.is(id, Kind::Global))
      return !understood_names_.contains(id) && !is_exact(rule_for(id)) && entry_of(id) == nullptr;
    if (!draft_.is(id, Kind::Object) || id >= understood_.size() || understood_[id]) return false;
    const ObjectNode object(graph_, id);
    if (!draft_.is(object.callee, Kind::Global)) return true;
    const Rule* rule = rule_for(object.callee);
    const Entry* entry = entry_of(object.callee);
    return !(is_exact(rule) && rule->rewrite == nullptr) &&
           !(entry != nullptr && entry->how == object.how);
  }

  bool is_bytecode(NodeId id) const {
    return draft_.is(id, Kind::Code) && CodeNode(graph_, id).form == CodeNode::Form::Opaque;
  }

  const Entry* entry_of(NodeId global) const {
    const GlobalNode name(graph_, global);
    return find_entry(name.module, name.name);
  }

  Reading& reading_;
  Draft& draft_;
  Graph& graph_;
  std::vector<Frame> open_;
  std::vector<bool> seen_;
  std::vector<bool> understood_;
  std::unordered_set<NodeId> understood_names_;
  std::vector<bool> reached_;
  bool reached_bytecode_ = false;
  std::unordered_map<NodeId, const Rule*> rules_;
};

}  // namespace

NodeId rewrite(Reading& reading, NodeId root) { return Rewriter(reading).run(root); }

}  // namespace firkin::pickle
