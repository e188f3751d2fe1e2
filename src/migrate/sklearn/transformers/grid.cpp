#include <algorithm>

#include "migrate/workshop.h"

#include "migrate/sklearn/transformers/edits.h"

namespace firkin::migration {
namespace {

using namespace transformers;

// A search's grid names parameters of its estimator, and values for them, that a release may
// retire. What becomes of each is found by putting it on a copy of the estimator and running that
// release's own steps. Whatever they do not simply rename or respell is left as it is.

std::vector<std::pair<Part, Part>> attributes_of(const Part& object) {
  return object.slot(ObjectNode::kState).entries();
}

bool has_learned(const Part& model) {
  return std::ranges::any_of(attributes_of(model), [](const auto& attribute) {
    const auto& [name, value] = attribute;
    const bool holds_data = (value.is_array() || value.is_list()) && value.size() != 0;
    return name.text().ends_with('_') && (holds_data || value.is_object());
  });
}

/// A copy of `model`, perhaps with one attribute set, after the steps of `release`.
std::optional<Part> trial(const Part& model, Release release,
                          const std::optional<std::pair<std::string, Part>>& setting) {
  const auto by_class = all_steps().by_release().find(release);
  if (by_class == all_steps().by_release().end()) return std::nullopt;
  const auto due = by_class->second.find(model.class_name());
  if (due == by_class->second.end()) return std::nullopt;
  try {
    if (has_learned(model)) return std::nullopt;
    Part twin = model.copy();
    if (setting) twin.set(setting->first, setting->second);
    for (const Step* step : due->second) step->run_up(twin);
    return twin;
  } catch (const Refusal&) {
    return std::nullopt;
  } catch (const UncheckedModel&) {
    return std::nullopt;
  }
}

std::string new_name(const Part& model, Release release, const std::string& name) {
  const Part marker = model.make().list({none});
  const auto after = trial(model, release, std::pair(name, marker));
  if (!after || after->get(name).id() == marker.id()) return name;
  for (const auto& [key, value] : attributes_of(*after)) {
    if (value.id() == marker.id()) return key.text();
  }
  return name;
}

Part new_value(const Part& model, Release release, const std::string& name,
               const std::string& renamed, const Part& value) {
  if (!value.is_text() && !value.is_none()) return value;
  const auto after = trial(model, release, std::pair(name, value));
  if (!after || !after->has(renamed) || after->get(renamed).is(value)) return value;
  const auto usual = trial(model, release, std::nullopt);
  if (!usual || usual->dotted_name() != after->dotted_name()) return value;
  for (const auto& [key, other] : attributes_of(*after)) {
    if (!key.is(renamed) && !other.is(usual->get(key.text()))) return value;
  }
  const Part respelled = after->get(renamed);
  return respelled.is("deprecated") ? value : respelled;
}

std::optional<Part> named_member(const Part& owner, const std::string& name) {
  for (const char* holder : {"steps", "transformer_list", "transformers", "estimators"}) {
    if (!owner.get(holder).is_list()) continue;
    for (const Part& member : owner[holder].items()) {
      if (member.is_list() && member.item(0).is(name)) return member.item(1);
    }
  }
  return std::nullopt;
}

/// `given` is a list of values in a grid, and a single one in `best_params_`.
std::pair<Given, Given> new_entry(Part model, Release release, const std::string& key,
                                  const Part& given, bool is_grid) {
  std::string path;
  std::size_t start = 0;
  for (std::size_t end = 0; (end = key.find("__", start)) != std::string::npos; start = end + 2) {
    const std::string name = key.substr(start, end - start);
    const auto member = named_member(model, name);
    path += (member ? name : new_name(model, release, name)) + "__";
    model = member.value_or(model.get(name));
  }
  const std::string name = key.substr(start);
  const std::string renamed = model.has(name) ? new_name(model, release, name) : name;
  const auto translate = [&](const Part& value) {
    return model.has(name) ? new_value(model, release, name, renamed, value) : value;
  };
  if (!is_grid) return {path + renamed, translate(given)};
  if (!given.is_list()) return {path + renamed, given};
  std::vector<Given> values;
  bool changed = false;
  for (const Part& value : given.items()) {
    const Part translated = translate(value);
    changed |= translated.id() != value.id();
    values.emplace_back(translated);
  }
  return {path + renamed, changed ? model.make().list(values) : given};
}

Part new_dict(const Part& model, Release release, const Part& dict, bool is_grid) {
  if (dict.kind() != Kind::Dict) return dict;
  Entries entries;
  for (const auto& [key, given] : dict.entries()) {
    entries.push_back(new_entry(model, release, key.text(), given, is_grid));
  }
  return model.make().dict(entries);
}

void translate_grids(Release release, const Part& search) {
  const Part model = search["estimator"];
  for (const char* name : {"param_grid", "param_distributions", "best_params_"}) {
    const Part grid = search.get(name);
    const bool is_grid = !std::string_view(name).ends_with('_');
    if (grid.is_list()) {
      std::vector<Given> grids;
      for (const Part& each : grid.items())
        grids.emplace_back(new_dict(model, release, each, true));
      search.set(name, search.make().list(grids));
    } else if (!grid.is_none()) {
      search.set(name, new_dict(model, release, grid, is_grid));
    }
  }
}

}  // namespace

void grid_steps(Steps& steps) {
  constexpr int kLastOfSeriesZero = 24;
  for (Release from = kOldestSource; from < kNewestKnown.without_fix();) {
    const Release next = from == Release{0, kLastOfSeriesZero}
                             ? Release{1, 0}
                             : Release{from.series, from.feature + 1};
    steps
        .at(after_all_fixes(from),
            "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV")
        .up(std::bind_front(translate_grids, next));
    from = next;
  }
}

}  // namespace firkin::migration
