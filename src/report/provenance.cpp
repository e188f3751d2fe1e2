#include "report/provenance.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "graph/text.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

const Json& at(const Json& holder, const char* key) {
  static const Json kNothing;
  return holder.contains(key) ? holder[key] : kNothing;
}

std::string text_of(const Json& value) {
  return value.is_string() ? printable(value.get<std::string>()) : "";
}

std::string printable_lines(std::string_view text) {
  std::string made;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\n\t"), text.size());
    made.append(printable(text.substr(0, end), SIZE_MAX)).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return made;
}

}  // namespace

Provenance::Provenance(const Json& recorded) {
  const auto add = [&](const char* label, const std::string& value, std::string_view more = "") {
    if (!value.empty()) facts.emplace_back(label, value + std::string(more));
  };
  const Json &source = at(recorded, "script"), &git = at(recorded, "git"),
             &data = at(recorded, "data"), &measures = at(recorded, "scores");
  if (at(source, "text").is_string()) script = printable_lines(source["text"].get<std::string>());
  add("script", text_of(at(source, "name")), ", which `firkin code --script` prints");
  add("git commit", text_of(at(git, "commit")),
      at(git, "dirty") == true ? ", with uncommitted changes" : "");
  add("data", text_of(at(data, "reference")));
  add("data fingerprint", text_of(at(data, "fingerprint")));
  if (const Json& shapes = at(data, "shapes"); shapes.is_array() && !shapes.empty())
    add("data shapes", printable(shapes.dump()));
  if (!measures.is_object()) return;
  for (const auto& each : measures.items()) {
    std::vector<double> folds;
    for (const Json& fold : each.value())
      folds.push_back(fold.is_number() ? fold.get<double>() : NAN);
    if (!folds.empty()) scores.emplace_back(printable(each.key()), std::move(folds));
  }
}

Provenance::Lines Provenance::lines() const {
  Lines all = facts;
  for (const auto& [name, folds] : scores) all.emplace_back(name, summary_of(folds));
  return all;
}

std::string summary_of(const std::vector<double>& folds) {
  const auto count = static_cast<double>(folds.size());
  const double mean = std::accumulate(folds.begin(), folds.end(), 0.0) / count;
  if (folds.size() == 1) return fmt::format("{:.4g}", mean);
  double squares = 0;
  for (const double fold : folds) squares += (fold - mean) * (fold - mean);
  return fmt::format("{:.4g} ± {:.2g} over {} folds", mean, std::sqrt(squares / count), count);
}

}  // namespace firkin
