#include <deque>
#include <functional>
#include <string>

#include "models/boosters/common.h"
#include "models/boosters/lightgbm_model.h"
#include "models/boosters/lightgbm_parameters.h"
#include "models/boosters/xgboost_model.h"
#include "models/boosters/xgboost_settings.h"
#include "models/elements.h"
#include "policy/catalog.h"
#include "policy/checks/checks.h"

// Both libraries pass a parameter to native code as `str(value)`. So these checks look at all the
// text that a value would print, whatever holds it.

namespace firkin {
namespace {

using TextVisitor = std::function<void(std::string_view)>;

/// The letters of a numpy string, without its padding and the zero bytes of UTF-32.
std::string letters_of(std::string_view bytes) {
  std::string letters(bytes);
  std::erase(letters, '\0');
  return letters;
}

struct TextElements : Elements {
  using Elements::Elements;
  std::string operator[](std::int64_t index) const {
    return letters_of(as_text({address(index), dtype().item_size()}));
  }
};

/// Null for an object that needs trust in its own right.
const Entry* entry_of(const Value& object) {
  const NodeId callee = ObjectNode(object.graph(), object.id()).callee;
  if (object.graph().kind(callee) != Kind::Global) return nullptr;
  const GlobalNode global(object.graph(), callee);
  return find_entry(global.module, global.name);
}

/// Whether an object could pass for text or a number, as a path does, and print what a file chose.
bool may_print_anything(const Value& object) {
  const Entry* entry = entry_of(object);
  return entry != nullptr && entry->groups.contains("data") && !entry->groups.contains("random") &&
         !entry->groups.contains("mapping") && !entry->groups.contains("number");
}

void visit_numpy_text(const Value& value, const TextVisitor& visit) {
  const Graph& graph = value.graph();
  const char letter = DTypeNode(graph, graph.child(value.id(), 0)).letter();
  if (consists_of({&letter, 1}, "biuf")) return;
  if (letter != 'U') value.unexpected("numbers or text");
  if (value.kind() == Kind::Scalar) {
    const Value bytes(graph, graph.child(value.id(), 1), value.ledger());
    return visit(letters_of(bytes.text()));
  }
  const TextElements texts(value);
  for (std::int64_t index = 0; index < texts.size(); ++index) visit(texts[index]);
}

/// Visits each piece of text in a parameter's value.
void visit_text(const Value& value, const TextVisitor& visit, int nesting = 0) {
  constexpr int kMaxNesting = 3;
  const Graph& graph = value.graph();
  switch (value.kind()) {
    case Kind::Str:
    case Kind::Bytes:
    case Kind::ByteArray:
      return visit(value.text());
    case Kind::Scalar:
    case Kind::Array:
      return visit_numpy_text(value, visit);
    case Kind::List:
    case Kind::Tuple:
    case Kind::Set:
    case Kind::FrozenSet:
      if (nesting == kMaxNesting) value.unexpected("a flatter list");
      value.ledger().charge(sizeof(Value) * graph.children(value.id()).size());
      for (const NodeId item : graph.children(value.id())) {
        visit_text(Value(graph, item, value.ledger(), value.name()), visit, nesting + 1);
      }
      return;
    // On its own, a dict or a model is used as it is, or rejected. In a list it would be printed.
    case Kind::Dict:
    case Kind::Object:
      if (nesting == 0 && (value.kind() == Kind::Dict || !may_print_anything(value))) return;
      [[fallthrough]];
    case Kind::DType:
    case Kind::ObjectArray:
      value.unexpected("numbers or text");
    default:
      return;
  }
}

/// Calls `visit(name, value)` for each entry of a dict of parameters.
template <class Visit>
void for_each_parameter(const Value& parameters, const Visit& visit) {
  if (parameters.kind() != Kind::Dict) parameters.unexpected("a dict");
  const std::vector<Value> pairs = parameters.items();
  for (std::size_t index = 0; index < pairs.size(); index += 2) {
    if (pairs[index].kind() != Kind::Str) pairs[index].unexpected("a parameter's name");
    const std::string_view name = pairs[index].text();
    visit(name, Value(parameters.graph(), pairs[index + 1].id(), parameters.ledger(), name));
  }
}

void check_xgboost_value(std::string_view name, const Value& value) {
  name = name.substr(0, name.find('\0'));  // as XGBoost will read it
  // Its strings are the names of features, which are looked up and never passed on.
  const bool lists_features = name == "interaction_constraints" &&
                              (value.kind() == Kind::List || value.kind() == Kind::Tuple);
  if (!is_fragile_xgboost_parameter(name) || lists_features) return;
  visit_text(value, [name](std::string_view text) { check_xgboost_parameter(name, text); });
}

void check_xgboost_booster(const Value& booster) {
  const XgboostModel model(as_bytes(booster["snapshot"].text()));
}

void check_xgboost_wrapper(const Value& wrapper) {
  for_each_parameter(wrapper.state(), check_xgboost_value);
  if (const auto others = wrapper.find_set("kwargs")) {
    for_each_parameter(*others, check_xgboost_value);
  }
}

void check_lightgbm_value(std::string_view name, const Value& value) {
  visit_text(value, [name](std::string_view text) { check_lightgbm_parameter(name, text); });
  // A number can name a file too.
  if (value.kind() != Kind::Str && !value.is_none()) check_lightgbm_parameter(name, "...");
}

void check_lightgbm_booster(const Value& booster) {
  // LightGBM 3 called it "handle", and would read that where LightGBM 4 reads the other.
  const auto text = booster.find("_handle");
  if (const auto older = booster.find("handle"); text && older) LightgbmModel{older->text()};
  const LightgbmModel model((text ? *text : booster["handle"]).text());

  for (const std::string_view name : {"_network", "network"}) {
    if (const auto joined = booster.find(name); joined && joined->id() != kFalse) {
      unchecked(
          "it was trained on a cluster, and freeing it would close this process's connections");
    }
  }
  std::deque<std::string> numbers;
  std::vector<LightgbmField> parameters;
  for_each_parameter(booster["params"], [&](std::string_view name, const Value& value) {
    check_lightgbm_value(name, value);
    if (const auto number = integer_in(value.graph(), value.id())) {
      parameters.push_back({name, numbers.emplace_back(std::to_string(*number))});
    } else if (!value.is_none()) {
      parameters.push_back({name, value.kind() == Kind::Str ? value.text() : ""});
    }
  });
  model.check_refit(parameters);
}

void check_lightgbm_wrapper(const Value& wrapper) {
  const Entry* entry = entry_of(wrapper);
  for_each_parameter(wrapper.state(), [&](std::string_view name, const Value& value) {
    if (name == "_other_params") return for_each_parameter(value, check_lightgbm_value);
    // Other attributes, such as a user's notes, never reach LightGBM.
    const bool is_argument =
        entry->fields.contains(name) && !name.starts_with('_') && !name.ends_with('_');
    if (is_argument || name == "_objective" || name == "_eval_at")
      check_lightgbm_value(name, value);
  });
}

bool uses_package(const Value& object, std::string_view package) {
  const Graph& graph = object.graph();
  object.ledger().charge(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) != Kind::Global) continue;
    const std::string_view module = GlobalNode(graph, id).module;
    if (module.substr(0, module.find('.')) == package) return true;
  }
  return false;
}

/// The name that reaches the innermost estimator. The wrappers' `set_params` would set any
/// attribute at all, including those that hold the booster and further parameters.
std::string_view innermost_name(std::string_view path) {
  std::string_view name = path;
  for (auto split = name.find("__"); split != std::string_view::npos; split = name.find("__")) {
    name.remove_prefix(split + 2);
  }
  constexpr std::string_view kHoldOthers[] = {
      "Booster", "kwargs", "other_params", "param_distributions", "param_grid", "resource"};
  if (name.empty() || name.starts_with('_') || is_among(name, kHoldOthers)) {
    unchecked("it would set {}, and so replace parameters that firkin checked", excerpt(path));
  }
  return name;
}

/// Calls `check` with each value that a search could draw.
void check_candidates(std::string_view name, const Value& candidates,
                      void (*check)(std::string_view, const Value&)) {
  if (candidates.kind() == Kind::List || candidates.kind() == Kind::Tuple) {
    for (const Value& candidate : candidates.items()) check(name, candidate);
    return;
  }
  const Entry* entry = candidates.kind() == Kind::Object ? entry_of(candidates) : nullptr;
  const bool draws_numbers =
      entry != nullptr && (entry->name == "range" || entry->groups.contains("distribution"));
  // True stands in for any number.
  check(name, draws_numbers ? Value(candidates.graph(), kTrue, candidates.ledger()) : candidates);
}

/// Refitting a search sets its candidates on the estimator, past that estimator's own check.
void check_booster_search(const Value& search) {
  const bool has_lightgbm = uses_package(search, "lightgbm");
  const bool has_xgboost = uses_package(search, "xgboost");
  if (!has_lightgbm && !has_xgboost) return;
  // Successive halving sets the parameter of this name to a number.
  if (const auto resource = search.find("resource"); resource && has_lightgbm) {
    check_lightgbm_parameter(resource->text(), "");
    check_lightgbm_parameter(innermost_name(resource->text()), "...");
  }
  const auto grid = search.find("param_grid");
  const Value space = grid ? *grid : search["param_distributions"];
  for (const Value& part : space.kind() == Kind::Dict ? std::vector{space} : space.items()) {
    for_each_parameter(part, [&](std::string_view path, const Value& candidates) {
      const std::string_view name = innermost_name(path);
      if (has_xgboost) check_candidates(name, candidates, check_xgboost_value);
      if (!has_lightgbm) return;
      // An estimator that is searched directly gets the whole path as a name.
      check_lightgbm_parameter(path, "");
      check_candidates(name, candidates, check_lightgbm_value);
    });
  }
}

}  // namespace

Checks booster_checks() {
  return {{"xgboost_booster", check_xgboost_booster},
          {"xgboost_wrapper", check_xgboost_wrapper},
          {"lightgbm_booster", check_lightgbm_booster},
          {"lightgbm_wrapper", check_lightgbm_wrapper},
          {"booster_search", check_booster_search}};
}

}  // namespace firkin
