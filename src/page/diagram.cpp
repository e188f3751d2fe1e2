#include <algorithm>
#include <unordered_set>

#include "graph/describe.h"
#include "graph/parsing.h"
#include "graph/paths.h"
#include "graph/text.h"
#include "models/torch_tensor.h"
#include "page/names.h"
#include "page/parts.h"
#include "report/literal.h"

namespace firkin::page {
namespace {

constexpr std::size_t kMostBoxes = 400, kMostLevels = 12, kMostFacts = 80, kMostAlike = 6;

/// Their objects are data, and not parts of a model.
constexpr std::array kDataPackages{"builtins", "collections", "datetime", "functools", "numpy",
                                   "pandas",   "pathlib",     "pyarrow",  "scipy",     "threading"};
/// They pass their whole input to each of their members.
constexpr std::array kPassNames{"AdaBoost",  "Calibrated",  "ExtraTrees",   "FeatureUnion",
                                "Gradient",  "GridSearch",  "RandomForest", "RandomizedSearch",
                                "OneVsRest", "MultiOutput", "Voting"};
/// Attributes that repeat what the other one holds, once that is there.
constexpr auto kTwins = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"estimator", "estimator_"},
    {"estimator", "estimators_"},
    {"estimator", "best_estimator_"},
    {"estimator", "calibrated_classifiers_"},
    {"estimator_", "estimators_"},
    {"estimators", "estimators_"},
    {"named_estimators_", "estimators_"},
    {"transformers", "transformers_"},
    {"le_", "estimators_"},
    {"final_estimator", "final_estimator_"},
    {"regressor", "regressor_"},
    {"transformer", "transformer_"},
});

std::string short_name(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Object) return describe(graph, id);
  const std::string dotted = maker_name(graph, id);
  return printable(dotted.substr(dotted.rfind('.') + 1), 60);
}

bool is_part(const Graph& graph, NodeId id) {
  if (graph.kind(id) != Kind::Object || ObjectNode(graph, id).how == How::Method) return false;
  const std::string dotted = maker_name(graph, id);
  return !is_among(dotted.substr(0, dotted.find('.')), kDataPackages) &&
         !dotted.starts_with("sklearn.tree._tree") && !dotted.starts_with("sklearn._loss") &&
         !dotted.starts_with("keras.initializers") && !dotted.ends_with(".KerasTensor") &&
         !dotted.ends_with("Variable") && !describe_tensor(graph, id);
}

class Diagram {
 public:
  Diagram(const Value& model, std::vector<Part>& parts)
      : graph_(model.graph()), ledger_(model.ledger()), parts_(parts) {}

  struct Child {
    NodeId id;
    std::string label, path, note = "";
    std::size_t alike = 1;
  };

  Html box(const Child& child, Names features, std::size_t level, bool is_member) {
    const Value value(graph_, child.id, ledger_);
    const std::string name = short_name(graph_, child.id);
    Html title =
        html("<b>{}{}</b>", child.alike > 1 ? fmt::format("{} × ", child.alike) : "", name);
    if (!child.label.empty()) title = html("<span class=faint>{}:</span> {}", child.label, title);
    const Html note = child.note.empty() ? Html() : html("<small>{}</small>", child.note);
    if (!has_children(value.kind()) || level > kMostLevels || !seen_.insert(child.id).second)
      return html("<div class=part><div>{}</div>{}</div>", title, note);

    features = input_names(value, std::move(features));
    is_member = is_member || child.alike > 1;
    if (value.kind() == Kind::Object) parts_.push_back({value, child.path, features, is_member});
    const std::vector<Member> members = members_of(graph_, child.id);
    ledger_.charge(members.size() * sizeof(Member));
    Html inside;
    for (const Member& member : members) {
      if (!is_shown(value, member)) continue;
      std::vector<Child> children;
      gather(member.value, label_of(member), child.path + member.step(graph_), 0, children);
      if (graph_.is_text(member.key, "estimators_"))
        attempt([&] { name_members(value, children); });
      inside += row(value, member, collapsed(std::move(children)), features, level, is_member);
    }
    return html("<div class=part><details><summary>{}</summary>{}</details>{}{}</div>", title,
                table_of(facts_of(child, members)), note, inside);
  }

 private:
  std::string label_of(const Member& member) const {
    if (member.role == Member::Role::Index) return std::to_string(member.position);
    return graph_.kind(member.key) == Kind::Str ? printable(graph_.text(member.key), 60)
                                                : describe(graph_, member.key);
  }

  static bool is_named(const Member& member) {
    using Role = Member::Role;
    return member.role == Role::Attribute || member.role == Role::Value ||
           member.role == Role::Index;
  }

  bool is_shown(const Value& holder, const Member& member) const {
    if (!is_named(member)) return false;
    if (member.role != Member::Role::Attribute) return true;
    const std::string_view name = graph_.text(member.key);
    if (name.starts_with('_')) return is_among(name, std::array{"_modules", "_layers", "_Booster"});
    return std::ranges::none_of(kTwins, [&](const auto& twin) {
      return twin.first == name && holder.find_set(twin.second).has_value();
    });
  }

  /// The parts in a value, looking through the lists and dicts around them.
  void gather(NodeId id, const std::string& label, const std::string& path, int depth,
              std::vector<Child>& found) {
    constexpr std::size_t kMostMembers = 100'000;
    if (is_part(graph_, id)) return found.push_back({id, label, path});
    const Kind kind = graph_.kind(id);
    const bool is_mapping =
        kind == Kind::Object && maker_name(graph_, id).starts_with("collections.");
    if (depth > 2 || !(kind == Kind::List || kind == Kind::Tuple || kind == Kind::Dict ||
                       kind == Kind::ObjectArray || is_mapping))
      return;
    // scikit-learn's (name, estimator) and (name, estimator, columns).
    const auto items = graph_.children(id);
    if (depth == 1 && kind == Kind::Tuple && (items.size() == 2 || items.size() == 3) &&
        graph_.kind(items[0]) == Kind::Str &&
        (is_part(graph_, items[1]) || graph_.is_text(items[1], "passthrough") ||
         graph_.is_text(items[1], "drop"))) {
      return found.push_back({items[1], printable(graph_.text(items[0]), 60), path + "[1]",
                              items.size() == 3 ? literal(graph_, items[2], 60) : ""});
    }
    const std::vector<Member> members = members_of(graph_, id);
    ledger_.charge(members.size() * sizeof(Member));
    for (const Member& member : members) {
      if (is_named(member) && has_children(graph_.kind(member.value)) &&
          found.size() < kMostMembers)
        gather(member.value, label_of(member), path + member.step(graph_), depth + 1, found);
    }
  }

  /// A voting or stacking ensemble keeps its members' names beside the unfitted ones.
  static void name_members(const Value& ensemble, std::vector<Child>& members) {
    const Value named = ensemble["estimators"];
    for (std::size_t i = 0; i < members.size() && named.item_count() == members.size(); ++i)
      members[i].label = printable(named.item(i).item(0).text(), 60);
  }

  /// The first of many parts of one class stands for all.
  std::vector<Child> collapsed(std::vector<Child> children) const {
    const auto is_like_first = [&](const Child& each) {
      return each.note.empty() && short_name(graph_, each.id) == short_name(graph_, children[0].id);
    };
    const bool are_trees = !children.empty() && is_part(graph_, children[0].id) &&
                           Value(graph_, children[0].id, ledger_).find("tree_");
    if ((children.size() > kMostAlike || are_trees) &&
        std::ranges::all_of(children, is_like_first)) {
      children[0].alike = children.size();
      if (children.size() > 1) children[0].label.clear();
      children.resize(1);
    }
    return children;
  }

  Html row(const Value& holder, const Member& member, const std::vector<Child>& children,
           const Names& features, std::size_t level, bool is_member) {
    const std::string owner = short_name(graph_, holder.id());
    const bool is_pipeline = graph_.is_text(member.key, "steps");
    const bool is_serial = is_pipeline || owner == "Sequential";
    const bool passes_names = is_pipeline || graph_.is_text(member.key, "_Booster") ||
                              std::ranges::any_of(kPassNames, [&](const char* start) {
                                return owner.starts_with(start);
                              });
    Names names = passes_names ? features : Names();
    Html boxes;
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (boxes_++ >= kMostBoxes) {
        if (cuts_++ < kMostBoxes) boxes += html("<small>and {} more</small>", children.size() - i);
        break;
      }
      if (is_serial && i != 0) boxes += html("<div class=arrow>↓</div>");
      boxes += box(children[i], names, level + 1, is_member);
      if (is_pipeline) names = output_names({graph_, children[i].id, ledger_}, std::move(names));
    }
    return boxes.empty() ? boxes
                         : html("<div class={}>{}</div>", is_serial ? "serial" : "beside", boxes);
  }

  /// Its parameters, and then what it learned.
  Facts facts_of(const Child& child, const std::vector<Member>& members) const {
    Facts facts{{"path", child.path}, {"type", describe(graph_, child.id)}};
    for (const bool learned : {false, true}) {
      for (const Member& member : members) {
        if (!is_named(member) || facts.size() > kMostFacts) continue;
        const std::string name = label_of(member);
        if (name.ends_with('_') != learned || name.starts_with('_')) continue;
        const auto tensor = describe_tensor(graph_, member.value);
        facts.emplace_back(name, tensor ? *tensor
                                 : is_part(graph_, member.value) || graph_.in_buffer(member.value)
                                     ? describe(graph_, member.value)
                                     : literal(graph_, member.value, 160));
      }
    }
    return facts;
  }

  const Graph& graph_;
  Ledger& ledger_;
  std::vector<Part>& parts_;
  std::unordered_set<NodeId> seen_;
  std::size_t boxes_ = 0, cuts_ = 0;
};

}  // namespace

bool attempt(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const InvalidModel&) {
    return false;
  } catch (const UncheckedModel&) {
    return false;
  }
}

Html Part::caption() const {
  const std::string name = short_name(value.graph(), value.id()),
                    dotted = describe(value.graph(), value.id());
  const std::string package = name == "Booster" ? dotted.substr(0, dotted.find('.') + 1) : "";
  return html("{}{} <small>{}</small>", package, name, path == "model" ? "" : path);
}

Html diagram(const Value& model, std::vector<Part>& parts) {
  return html("<p class=faint>Open a part to see its parameters.</p><div class=wide>{}</div>",
              Diagram(model, parts).box({model.id(), "", "model"}, {}, 0, false));
}

}  // namespace firkin::page
