#include "migrate/sklearn/transformers/edits.h"

#include <cmath>
#include <numeric>

namespace firkin::migration::transformers {
namespace {

Edit measuring(const std::string& attribute, std::size_t axis, const std::string& name) {
  return [=](const Part& object) {
    if (const auto length = extent(object.get(attribute), axis)) object.set_default(name, *length);
  };
}

Edit converting(const std::string& names, std::optional<Given> (*convert)(const Part&)) {
  return [=](const Part& object) {
    for (const std::string_view name : words_of(names)) {
      if (const auto converted = convert(object.get(name))) object.set(name, *converted);
    }
  };
}

}  // namespace

std::optional<std::int64_t> extent(const Part& part, std::size_t axis) {
  Shape shape;
  if (part.is_array()) {
    shape = part.shape();
  } else if (part.is_list()) {
    shape = {part.size()};
  } else if (part.has("_shape")) {
    shape = part["_shape"].integers();
  }
  return axis < shape.size() ? std::optional(shape[axis]) : std::nullopt;
}

void inputs_from(Steps& steps, std::string_view classes, const std::string& attribute,
                 std::size_t axis) {
  // The classes gained it one by one, from 0.23 to 1.0.
  for (const Release release : {Release{0, 24}, Release{1, 0}}) {
    steps.at(release, classes).up(measuring(attribute, axis, "n_features_in_"));
  }
}

void outputs_from(Steps& steps, std::string_view classes, const std::string& attribute,
                  std::size_t axis, Release release) {
  steps.at(release, classes).up(measuring(attribute, axis, "_n_features_out"));
}

Edit copying(const std::string& from, const std::string& to) {
  return [=](const Part& object) {
    if (const auto found = object.find(from)) object.set_default(to, *found);
  };
}

Edit if_fitted(const std::string& fitted, const std::string& name, const Given& value) {
  return [=](const Part& object) {
    if (object.has(fitted)) object.set_default(name, value);
  };
}

Edit numbers_to_flags(const std::string& names) {
  return converting(names, [](const Part& part) -> std::optional<Given> {
    if (part.kind() != Kind::Int) return std::nullopt;
    return part.truth();
  });
}

Edit lists_to_tuples(const std::string& names) {
  return converting(names, [](const Part& part) -> std::optional<Given> {
    if (part.kind() != Kind::List && !part.is_array()) return std::nullopt;
    return part.make().tuple(givens(part.items()));
  });
}

Edit collections_to_lists(const std::string& names) {
  return converting(names, [](const Part& part) -> std::optional<Given> {
    const Kind kind = part.kind();
    const bool is_flat = part.is_array() && part.shape().size() == 1;
    if (kind != Kind::Tuple && kind != Kind::Set && kind != Kind::FrozenSet && !is_flat) {
      return std::nullopt;
    }
    return part.make().list(givens(part.items()));
  });
}

Edit replacing_for_fit(const std::string& name, const Given& from, const Given& to) {
  return [=](const Part& object) {
    if (!object.has(name) || !object[name].is(from)) return;
    object.set(name, to);
    object.note(name +
                " was changed to a value that this release has, which matters only to a "
                "new fit");
  };
}

double mean_of(const std::vector<double>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

double deviation_of(const std::vector<double>& numbers) {
  const double mean = mean_of(numbers);
  std::vector<double> squares;
  squares.reserve(numbers.size());
  for (const double number : numbers) squares.push_back((number - mean) * (number - mean));
  return std::sqrt(mean_of(squares));
}

void add_split_scores(Entries& results, const Maker& make,
                      const std::vector<std::vector<double>>& scores) {
  std::vector<std::vector<double>> by_split(scores.empty() ? 0 : scores[0].size());
  std::vector<double> deviations;
  for (const auto& row : scores) {
    if (row.size() != by_split.size()) unchecked("its candidates have unequal numbers of scores");
    for (std::size_t split = 0; split < row.size(); ++split) by_split[split].push_back(row[split]);
    deviations.push_back(deviation_of(row));
  }
  for (std::size_t split = 0; split < by_split.size(); ++split) {
    results.emplace_back(fmt::format("split{}_test_score", split), make.array(by_split[split]));
  }
  results.emplace_back("std_test_score", make.array(deviations));
}

}  // namespace firkin::migration::transformers
