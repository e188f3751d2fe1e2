#include "cli/csv/layout.h"

#include <algorithm>
#include <numeric>

#include "cli/csv/header.h"
#include "graph/parsing.h"
#include "graph/text.h"
#include "predict/matching.h"

namespace firkin::csv {
namespace {

using Range = std::pair<std::size_t, std::size_t>;

/// "3" or "2-15".
std::optional<Range> range_in(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = parse_number<std::uint32_t>(text.substr(0, dash));
  const auto last =
      dash == std::string_view::npos ? first : parse_number<std::uint32_t>(text.substr(dash + 1));
  return first && last && *first >= 1 && *first <= *last ? std::optional(Range(*first - 1, *last))
                                                         : std::nullopt;
}

Layout layout_of(const Opening& opening, std::size_t first, bool is_header) {
  Layout made;
  made.delimiter = opening.delimiter;
  const Record& record = opening.records[first];
  made.first_line = record.line + (is_header ? record.lines : 0);
  made.sample.assign(opening.records.begin() + first + (is_header ? 1 : 0), opening.records.end());
  made.fields = opening.fields;
  if (!is_header) return made;
  if (record.fault != nullptr) throw Error(fmt::format("line {}: {}.", record.line, record.fault));
  made.header = record;
  made.names = names_in(record);
  made.fields = made.names.size();
  return made;
}

/// The row that holds the most of these names is the header, if any holds one.
std::optional<Layout> layout_by_names(const std::vector<Opening>& openings,
                                      std::vector<std::string> wanted) {
  constexpr std::size_t kMostRows = 50;
  for (std::string& name : wanted) name = predict::loosened(name);
  const Opening* best = nullptr;
  std::size_t best_row = 0;
  std::pair<std::size_t, bool> best_score{0, true};
  for (const Opening& opening : openings) {
    for (std::size_t row = 0; row < std::min(kMostRows, opening.records.size()); ++row) {
      const Record& record = opening.records[row];
      const std::pair score(count_names(record, wanted), record.size() == opening.fields);
      if (score <= best_score) continue;
      best = &opening;
      best_row = row;
      best_score = score;
    }
  }
  return best != nullptr ? std::optional(layout_of(*best, best_row, true)) : std::nullopt;
}

Layout locate(const std::vector<Opening>& openings, const Model& model, const Hints& hints) {
  std::vector<std::string> wanted = hints.columns.empty() ? model.feature_names() : hints.columns;
  const auto is_position = [](const std::string& name) { return range_in(name) || name == "0"; };
  const bool are_numbers = std::ranges::all_of(wanted, is_position);
  if (hints.header != false && !are_numbers) {
    if (auto found = layout_by_names(openings, wanted)) return *std::move(found);
  }
  const Opening& opening = openings[0];
  if (opening.records.empty()) throw Error("it has no rows.");
  // Names such as years could be in any row of data, so only the first is asked for them.
  const bool starts_with_names =
      hints.columns.empty() && !wanted.empty() &&
      2 * count_names(opening.records[skip_titles(opening, model)], wanted) > wanted.size();
  const bool is_certain =
      hints.header == true || (are_numbers ? starts_with_names : !hints.columns.empty());
  const auto header =
      hints.header == false ? std::nullopt : find_header(opening, model, is_certain);
  if (header) return layout_of(opening, *header, true);
  return layout_of(opening, hints.header == false ? 0 : skip_titles(opening, model), false);
}

void choose_by_name(Layout& layout, const Model& model) {
  std::vector<std::string> names = layout.names;
  // A name that was trained with its spaces, or with a "# ", is matched as it stands.
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string_view raw = (*layout.header)[i];
    if (layout.delimiter != ' ' && raw != names[i] &&
        std::ranges::count(model.feature_names(), raw) != 0)
      names[i] = raw;
    if (names[i].empty()) names[i] = fmt::format("Unnamed: {}", i);
  }
  std::vector<std::optional<std::size_t>> sources;
  try {
    sources = model.match(names);
  } catch (const InputError& error) {
    throw Error(
        fmt::format("line {}: {} {}", layout.header->line, error.what(),
                    std::ranges::all_of(names, is_utf8)
                        ? "To give the model other columns, list them with --columns."
                        : "The header is not UTF-8; name its encoding, as in --encoding cp1252."));
  }
  for (std::size_t feature = 0; feature < sources.size(); ++feature) {
    if (!sources[feature]) continue;
    layout.chosen.push_back(*sources[feature]);
    layout.given_as.push_back(model.feature_names()[feature]);
  }
}

void choose_as_asked(Layout& layout, const Model& model, const Hints& hints) {
  for (const std::string& name : hints.columns) {
    const auto range = std::ranges::count(layout.names, name) == 0 ? range_in(name) : std::nullopt;
    if (!range) layout.chosen.push_back(layout.field_for(name));
    for (std::size_t at = range ? range->first : 0; range && at < range->second; ++at) {
      if (at >= layout.fields)
        throw Error(fmt::format("there is no column {}, since it has {}.", at + 1, layout.fields));
      layout.chosen.push_back(at);
    }
  }
  if (model.features().value_or(layout.chosen.size()) != layout.chosen.size())
    throw Error(fmt::format("--columns lists {}, but the model takes {}.", layout.chosen.size(),
                            *model.features()));
  layout.given_as = model.feature_names();
}

void choose_in_order(Layout& layout, const Model& model) {
  const std::size_t width = model.features().value_or(layout.fields);
  const bool has_index = layout.fields == width + 1 && !layout.names.empty() &&
                         (layout.names[0].empty() || layout.names[0] == "Unnamed: 0");
  const auto fits = [&](const Record& record) { return record.used() <= width; };
  if (!layout.header && layout.fields > width && std::ranges::all_of(layout.sample, fits))
    layout.fields = width;
  if (layout.fields != width && !has_index) {
    throw Error(fmt::format(
        "it has {} column{}, but the model takes {}{}.{}", layout.fields,
        layout.fields == 1 ? "" : "s", width,
        model.feature_names().empty() ? " and has no names for them" : ", and no row names them",
        layout.fields > width ? " List them with --columns, by name or as in 2-15; for a file of "
                                "one column, pass --delimiter none."
                              : ""));
  }
  layout.chosen.resize(width);
  std::iota(layout.chosen.begin(), layout.chosen.end(), has_index ? 1 : 0);
}

}  // namespace

std::size_t Layout::field_for(const std::string& name) const {
  const auto range = range_in(name);
  const bool is_position = range && range->second == range->first + 1 && range->first < fields;
  if (is_position && std::ranges::count(names, name) == 0) return range->first;
  if (names.empty())
    throw Error(fmt::format("it has no header, and so no column {}.", firkin::quoted(name)));
  try {
    return *predict::match_names({.names = {name}}, names)[0];
  } catch (const InputError&) {
    throw Error(fmt::format("it has not just one column {}. Its columns are {}.",
                            firkin::quoted(name), predict::listed(names)));
  }
}

std::string Layout::place_of(std::size_t field) const {
  const bool is_named = field < names.size() && !names[field].empty();
  return fmt::format("column {}{}", field + 1,
                     is_named ? " (" + firkin::quoted(names[field]) + ")" : "");
}

Layout find_layout(TextStream& stream, const Model& model, const Hints& hints) {
  const std::size_t width = model.feature_names().empty()
                                ? model.features().value_or(2)
                                : std::ranges::count_if(model.match(model.feature_names()),
                                                        [](auto it) { return it.has_value(); });
  Layout layout = locate(read_openings(stream, hints.delimiter, width), model, hints);
  if (!hints.columns.empty()) {
    choose_as_asked(layout, model, hints);
  } else if (layout.header && !model.feature_names().empty()) {
    choose_by_name(layout, model);
  } else {
    choose_in_order(layout, model);
  }
  return layout;
}

}  // namespace firkin::csv
