#include "predict/matching.h"

#include <algorithm>
#include <unordered_map>

#include "graph/text.h"
#include "predict/text/unicode.h"

namespace firkin::predict {
namespace {

using Places = std::unordered_map<std::string, Positions>;

bool is_read(const Inputs& inputs, std::size_t feature) {
  return feature >= inputs.unread.size() || !inputs.unread[feature];
}

bool is_invisible(char32_t letter) { return letter == 0xFEFF || letter == 0x200B; }

std::size_t only_one(const Positions& found, const std::string& name) {
  if (found.size() == 1) return found[0];
  throw InputError(fmt::format(
      "columns {} and {}, counted from 1, could both be the model's {}. Rename or remove one.",
      found[0] + 1, found[1] + 1, firkin::quoted(name)));
}

/// Loose names are tried only among the columns that are nobody's exactly.
void match_loosely(const Inputs& inputs, const std::vector<std::string>& names,
                   const Positions& features, Sources& sources) {
  const std::unordered_set<std::string_view> known(inputs.names.begin(), inputs.names.end());
  Places given, wanted;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (!known.contains(names[column])) given[loosened(names[column])].push_back(column);
  }
  for (const std::size_t feature : features)
    wanted[loosened(inputs.names[feature])].push_back(feature);
  std::vector<std::string> lacking;
  for (const std::size_t feature : features) {
    const std::string key = loosened(inputs.names[feature]);
    if (!given.contains(key) || wanted[key].size() != 1) {
      lacking.push_back(inputs.names[feature]);
    } else {
      sources[feature] = only_one(given[key], inputs.names[feature]);
    }
  }
  if (lacking.empty()) return;
  throw InputError(fmt::format("the model needs the column{} {}, but the columns are {}.",
                               lacking.size() == 1 ? "" : "s", listed(lacking), listed(names)));
}

}  // namespace

std::string loosened(std::string_view name) {
  if (!is_utf8(name)) return std::string(name);
  std::string made;
  bool gap = false;
  for (const char32_t letter : decomposed(lowered(name))) {
    if (is_space(letter) || letter == '_') {
      gap = !made.empty();
    } else if (!is_invisible(letter)) {
      if (std::exchange(gap, false)) made += ' ';
      append_utf8(made, letter);
    }
  }
  return made;
}

Sources match_names(const Inputs& inputs, const std::vector<std::string>& names) {
  Sources sources(inputs.names.size());
  const bool same = names == inputs.names;
  Places given;
  for (std::size_t column = 0; !same && column < names.size(); ++column)
    given[names[column]].push_back(column);
  Positions unmatched;
  for (std::size_t feature = 0; feature < sources.size(); ++feature) {
    const std::string& name = inputs.names[feature];
    if (!is_read(inputs, feature)) continue;
    if (same) {
      sources[feature] = feature;
    } else if (const auto found = given.find(name); found != given.end()) {
      sources[feature] = only_one(found->second, name);
    } else {
      unmatched.push_back(feature);
    }
  }
  if (!unmatched.empty()) match_loosely(inputs, names, unmatched, sources);
  return sources;
}

Sources sources_in(const Inputs& inputs, const Rows& rows) {
  if (!rows.names.empty() && !inputs.names.empty())
    return rows.names == inputs.names ? Sources() : match_names(inputs, rows.names);
  if (inputs.only_by_name) {
    throw InputError(fmt::format(
        "the model chooses its columns by name, so give it named ones: {}.", listed(inputs.names)));
  }
  if (inputs.width && *inputs.width != rows.columns) {
    throw InputError(fmt::format("the model takes {} column{}, but there {} {}.", *inputs.width,
                                 *inputs.width == 1 ? "" : "s", rows.columns == 1 ? "is" : "are",
                                 rows.columns));
  }
  return {};
}

std::string listed(std::span<const std::string> names) {
  constexpr std::size_t kMostShown = 8;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), kMostShown)))
    text.append(text.empty() ? "" : ", ").append(firkin::quoted(name));
  return names.size() > kMostShown ? fmt::format("{} and {} more", text, names.size() - kMostShown)
                                   : text;
}

}  // namespace firkin::predict
