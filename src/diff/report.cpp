#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "firkin/diff.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

constexpr std::array kNames{"version", "metadata", "parameter", "structure",
                            "code",    "array",    "value"};
constexpr std::array kHeadings{"Versions", "Metadata", "Parameters",  "Structure",
                               "Code",     "Arrays",   "Other values"};

std::string line_for(const Change& change) {
  std::string text = !change.before                  ? "added, " + change.after.value_or("")
                     : !change.after                 ? "removed, was " + *change.before
                     : change.before == change.after ? *change.before
                                                     : *change.before + " -> " + *change.after;
  const bool has_lines = change.detail.find('\n') != std::string::npos;
  if (!change.detail.empty()) text += has_lines ? "\n      " : "; ";
  for (const char letter :
       std::string_view(change.detail).substr(0, change.detail.size() - (has_lines ? 1 : 0)))
    letter == '\n' ? text += "\n      " : text += letter;
  if (change.alike != 0) text += fmt::format("\n  ... and {} more like it", change.alike);
  return fmt::format("  {}: {}\n", change.path, text);
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// JSON has no infinity.
Json size_json(const std::optional<double>& size) {
  return size && std::isinf(*size) ? Json("Infinity") : or_null(size);
}

}  // namespace

const char* Change::topic_name() const { return kNames.at(static_cast<std::size_t>(topic)); }

bool Diff::is_same_model() const {
  return std::ranges::all_of(changes,
                             [](const Change& it) { return it.topic <= Change::Topic::Metadata; });
}

std::string Diff::text() const {
  std::string made;
  std::optional<Change::Topic> topic;
  for (const Change& change : changes) {
    if (std::exchange(topic, change.topic) != change.topic)
      made += fmt::format("{}{}\n", made.empty() ? "" : "\n",
                          kHeadings.at(static_cast<std::size_t>(change.topic)));
    made += line_for(change);
  }
  if (omitted != 0)
    made += fmt::format("\n{} more changes are listed only with --all or all=True.\n", omitted);
  if (is_same_model())
    made += made.empty() ? "The models are the same.\n" : "\nThe models themselves are the same.\n";
  made.pop_back();
  return made;
}

std::string Diff::json() const {
  Json listed = Json::array();
  for (const Change& it : changes) {
    listed.push_back({{"topic", it.topic_name()},
                      {"path", it.path},
                      {"before", or_null(it.before)},
                      {"after", or_null(it.after)},
                      {"detail", it.detail},
                      {"count", or_null(it.count)},
                      {"largest", size_json(it.largest)},
                      {"relative", size_json(it.relative)},
                      {"alike", it.alike}});
  }
  return Json{{"same_model", is_same_model()}, {"changes", listed}, {"omitted", omitted}}.dump(
      -1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace firkin
