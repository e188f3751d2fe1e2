#include "firkin/audit.h"

#include <algorithm>

#include "firkin/code.h"
#include "firkin/error.h"
#include "graph/describe.h"
#include "graph/paths.h"
#include "graph/text.h"
#include "models/budget.h"
#include "policy/code_trust.h"
#include "policy/recursion.h"
#include "policy/schema.h"

namespace firkin {
namespace {

/// The reachable nodes that the audit has a reason to look at.
struct Survey {
  Survey(const Graph& graph, const std::vector<std::uint32_t>& references) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (references[id] == 0) continue;
      const Kind kind = graph.kind(id);
      if (graph.in_buffer(id)) buffer_bytes += graph.buffer(id)->size();
      if (kind < Kind::Set) continue;
      if (kind == Kind::Code) {
        code.push_back(id);
        continue;
      }
      if (kind == Kind::Global || kind == Kind::Object) named.push_back(id);
      if (kind <= Kind::Dict || kind == Kind::Object) keyed.push_back(id);
      if (kind == Kind::DType || kind >= Kind::ObjectArray) nesting.push_back(id);
    }
  }

  std::vector<NodeId> named;
  std::vector<NodeId> code;
  std::vector<NodeId> keyed;
  std::vector<NodeId> nesting;
  std::uint64_t buffer_bytes = 0;
};

/// An honest model has each of its arrays looked at once or twice.
std::uint64_t checking_budget(const Limits& limits, const Survey& survey) {
  return std::max(ledger_budget(limits), 4 * std::min(survey.buffer_bytes, UINT64_MAX / 4));
}

}  // namespace

class Auditor {
 public:
  Auditor(Plan& plan, const Trust& trust, Vouched vouched)
      : plan_(plan),
        graph_(plan.graph_),
        trust_(trust),
        vouched_(vouched == Vouched::Yes),
        survey_(graph_, plan.references_),
        listing_(graph_, survey_.named),
        ledger_(checking_budget(plan.limits_, survey_)),
        judge_(graph_, listing_, plan.references_, ledger_),
        code_(graph_, survey_.code, trust, vouched_, plan.limits_,
              [this](std::string name, NodeId id, std::string reason) {
                add_need(std::move(name), id, std::move(reason), plan_.references_[id]);
              }) {}

  void run() {
    check_keys(graph_, survey_.keyed, plan_.limits_);
    check_nesting(graph_, listing_, survey_.nesting, plan_.limits_);
    // Objects go first: the path of an instance says more than the path of its class.
    for (const NodeId id : survey_.named) {
      if (graph_.kind(id) == Kind::Object && code_.may_be_built(id)) judge_object(id);
    }
    for (const NodeId id : survey_.named) {
      if (graph_.kind(id) == Kind::Global && code_.may_be_built(id)) judge_global(id);
    }
    plan_.definitions_ = std::move(code_.definitions);
    plan_.checked_arrays_ = ledger_.checked_arrays();
    plan_.unshared_arrays_ = ledger_.unshared_arrays();
    plan_.unshared_arrays_.insert(plan_.checked_arrays_.begin(), plan_.checked_arrays_.end());
    for (const NodeId array : plan_.unshared_arrays_) charge_copies(array);
    for (auto& [name, need] : needs_) plan_.needs_.push_back(std::move(need));
    std::ranges::stable_partition(plan_.needs_,
                                  [](const Need& need) { return !is_digest(need.name); });
  }

 private:
  void judge_global(NodeId id) {
    const GlobalNode global(graph_, id);
    const Entry* entry = listing_.entry(id);
    const std::string name = name_of(id);
    if (entry == nullptr && !needs_.contains(name)) need(id, id, "it is not in firkin's catalog");
    plan_.imports_.emplace_back(id, Plan::Import{entry ? entry->module : std::string(global.module),
                                                 entry ? entry->name : std::string(global.name),
                                                 vouched_ || trust_.contains(name) ? name : ""});
  }

  void judge_object(NodeId id) {
    const ObjectNode object(graph_, id);
    const Entry* entry = listing_.entry(id);
    if (object.how == How::Method && object.via != kNone) return judge_method(id, object);
    if (entry == nullptr) {
      need_to_call(object.callee, id);
      if (object.setter != kNone) need_to_call(object.setter, id);
      return;
    }

    std::vector<NodeId> extra_keys;
    auto misfit = judge_.misfit(id, *entry, extra_keys);
    for (const Check check : entry->checks) {
      try {
        check(Value(graph_, id, ledger_));
      } catch (const UncheckedModel& why) {
        if (!misfit) misfit = why.what();
      } catch (const InvalidModel& why) {
        throw CorruptFileError(fmt::format(
            "cannot load {}, an impossible {}: {}. The model was damaged or altered before it was "
            "saved, and using it could crash the process. Get a sound copy, or train it again.",
            path_to(id), entry->name, printable(why.what(), 400)));
      }
    }
    if (misfit) need(object.callee, id, printable(*misfit, 400));
    if (extra_keys.empty() || vouched_ || trust_.contains(name_of(object.callee))) return;
    for (const NodeId key : extra_keys) plan_.extra_keys_.push_back({id, key});
  }

  /// The digest of a class covers its methods. Its name does not.
  void judge_method(NodeId id, const ObjectNode& object) {
    if (object.setter != kNone) need_to_call(object.setter, id);
    if (graph_.kind(object.callee) == Kind::Code && !code_.is_only_named(object.callee)) return;
    std::string name = printable(maker_name(graph_, id), SIZE_MAX);
    if (!vouched_ && !trust_.contains(name) && !code_.covers(id))
      add_need(std::move(name), id, "it is not in firkin's catalog");
  }

  /// Being listed lets a function or object be held, never called while the model is built.
  void need_to_call(NodeId callable, NodeId user) {
    if (graph_.kind(callable) == Kind::Global) {
      const bool listed = listing_.entry(callable) != nullptr;
      need(callable, user,
           listed ? "the file uses it in a way that firkin's catalog does not list"
                  : "it is not in firkin's catalog");
    } else if (listing_.entry(callable) != nullptr) {
      need(ObjectNode(graph_, callable).callee, user, "the file calls an instance of it");
    }
  }

  void need(NodeId global, NodeId user, std::string reason) {
    std::string name = name_of(global);
    if (!vouched_ && !trust_.contains(name) && !code_.covers(user))
      add_need(std::move(name), user, std::move(reason));
  }

  void add_need(std::string name, NodeId user, std::string reason, std::size_t uses = 1) {
    const auto [found, added] = needs_.try_emplace(name);
    if (added) {
      // The path of an instance says more than the path of its class.
      std::string path = path_to(user);
      if (path.ends_with(".__class__")) path.erase(path.rfind('.'));
      found->second = {std::move(name), std::move(path), std::move(reason)};
    }
    found->second.uses += uses;
  }

  /// A name is shown to people and pasted into programs, so it holds nothing that could mislead.
  std::string name_of(NodeId global) {
    if (const Entry* entry = listing_.entry(global)) return entry->module + "." + entry->name;
    std::string name = GlobalNode(graph_, global).dotted();
    if (!is_importable_name(name)) {
      throw CorruptFileError(fmt::format(
          "cannot load {}: {} is not a name that Python could import. firkin did not write the "
          "file like this; get a fresh copy from its source.",
          path_to(global), quoted(name)));
    }
    return name;
  }

  void charge_copies(NodeId id) {
    const ArrayNode array(graph_, id);
    for (std::uint32_t use = 1; use < plan_.references_[id]; ++use) {
      ledger_.charge(array.size() * array.dtype().item_size());
    }
  }

  std::string path_to(NodeId id) {
    if (!paths_) paths_.emplace(graph_);
    return paths_->to(id);
  }

  Plan& plan_;
  const Graph& graph_;
  const Trust& trust_;
  bool vouched_;
  Survey survey_;
  Listing listing_;
  Ledger ledger_;
  SchemaJudge judge_;
  std::optional<Paths> paths_;
  std::map<std::string, Need> needs_;
  CodeTrust code_;
};

Plan::Plan(Graph graph, const Limits& limits)
    : graph_(std::move(graph)), limits_(limits), references_(count_references(graph_)) {}

Plan::Plan(Graph graph, const Trust& trust, const Limits& limits, Vouched vouched)
    : Plan(std::move(graph), limits) {
  Auditor(*this, trust, vouched).run();
}

Plan Plan::of_own_objects(Graph graph, const Limits& limits) {
  Plan plan(std::move(graph), limits);
  for (NodeId id = 0; id < plan.graph_.size(); ++id) {
    if (plan.graph_.kind(id) == Kind::Global) {
      const GlobalNode global(plan.graph_, id);
      plan.imports_.emplace_back(
          id, Import{std::string(global.module), std::string(global.name), global.dotted()});
    } else if (plan.graph_.kind(id) == Kind::Code) {
      const CodeNode code(plan.graph_, id);
      plan.definitions_[id] = {code.dotted(), "", code.importable, code.is_stored()};
    }
  }
  return plan;
}

void Plan::require_trusted() const {
  if (needs_.empty()) return;
  std::vector<std::string> names;
  names.reserve(needs_.size());
  for (const Need& need : needs_) names.push_back(need.name);
  throw UntrustedError("cannot load the model without trust. " + describe_needs(needs_),
                       std::move(names));
}

}  // namespace firkin
