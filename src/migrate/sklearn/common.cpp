#include "migrate/sklearn/common.h"

#include <algorithm>

namespace firkin::migration {

Shape matrix_shape(const Part& matrix) {
  if (!matrix.is_object()) return matrix.shape(2);
  const Part shape = matrix["_shape"];
  return {shape.item(0).integer(), shape.item(1).integer()};
}

Edit dropping_unset(std::string names) {
  return [names = std::move(names)](const Part& object) {
    for (const std::string_view name : words_of(names)) {
      const Part held = object.get(name);
      if (held.is_none() || ((held.is_list() || held.is_array()) && held.size() == 0)) {
        object.drop(name);
      }
    }
  };
}

Edit once_fitted(std::string sign, Edit edit) {
  return [sign = std::move(sign), edit = std::move(edit)](const Part& object) {
    if (object.has(sign)) edit(object);
  };
}

Edit defaulting(std::string names, const Given& value) {
  return [names = std::move(names), value](const Part& object) {
    for (const std::string_view name : words_of(names)) object.set_default(name, value);
  };
}

Edit counting_features(std::string source) {
  return [source = std::move(source)](const Part& object) {
    const Part held = object.get(source);
    if (held.is_none() || !object.get("n_features_in_").is_none()) return;
    const bool is_vector = held.is_array() && held.shape().size() == 1;
    object.set("n_features_in_", held.is_number() ? held.integer()
                                 : is_vector      ? held.size()
                                                  : matrix_shape(held)[1]);
  };
}

Edit dropping_fit_parameter(std::string name, std::vector<Given> usual) {
  return [name = std::move(name), usual = std::move(usual)](const Part& object) {
    const auto held = object.find(name);
    if (held && std::ranges::none_of(usual, [&](const Given& each) { return held->is(each); })) {
      object.note(name + " was dropped, which matters only to a new fit");
    }
    object.drop(name);
  };
}

Part with_entry(const Part& dict, std::string_view key, const std::optional<Given>& value) {
  std::vector<std::pair<Given, Given>> entries;
  for (const auto& [name, held] : dict.entries()) {
    if (!name.is(std::string(key))) entries.emplace_back(name, held);
  }
  if (value) entries.emplace_back(std::string(key), *value);
  return dict.make().dict(entries);
}

}  // namespace firkin::migration
