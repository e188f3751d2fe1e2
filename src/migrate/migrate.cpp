#include "firkin/migrate.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "migrate/dating.h"
#include "migrate/rename.h"
#include "migrate/runner.h"
#include "migrate/sklearn/moves.h"
#include "migrate/survey.h"

namespace firkin {
namespace migration {
namespace {

std::string recorded_version(const MigrateOptions& options) {
  if (!options.description) return {};
  const auto description = nlohmann::json::parse(options.description(), nullptr, false);
  const nlohmann::json* found = &description;
  for (const char* key : {"environment", "packages", "scikit-learn"}) {
    if (!found->is_object() || !found->contains(key)) return {};
    found = &(*found)[key];
  }
  return found->is_string() ? found->get<std::string>().substr(0, 64) : "";
}

/// With nothing installed the model is only being looked at, so a newer one is left as it is.
std::string assumed_version(const std::vector<std::string>& versions) {
  std::string newest = kAssumed.text();
  for (const std::string& version : versions) {
    if (Release::parse(version) > Release::parse(newest)) newest = version;
  }
  return newest;
}

Migration run(Graph& graph, const MigrateOptions& options) {
  Traces traces(graph);
  if (traces.names.empty() && traces.unlisted_classes.empty()) return {};
  if (traces.versions.empty()) traces.versions.push_back(recorded_version(options));
  if (traces.names.empty() && traces.versions.front().empty() && options.bases.empty()) {
    Migration nothing_yet;
    nothing_yet.possible_subclasses = std::move(traces.unlisted_classes);
    return nothing_yet;
  }

  std::string installed = options.installed ? options.installed() : "";
  if (!Release::parse(installed)) installed = assumed_version(traces.versions);
  if (traces.versions == std::vector{installed}) return {};

  Workshop workshop(graph, options, Release::parse(installed).value_or(kAssumed));
  move_names_up(workshop, traces.names);
  std::vector<Subject> subjects = find_subjects(graph, traces.versions.front());
  std::erase_if(subjects, [&](const Subject& subject) {
    if (subject.version == installed || workshop.class_of(subject.id).empty()) return true;
    traces.unlisted_classes.erase(Part(workshop, subject.id).dotted_name());
    return false;
  });

  Runner runner(workshop, installed);
  for (Subject& subject : subjects) runner.attempt(subject, [&] { date(workshop, subject); });
  Migration done = runner.run(std::move(subjects));
  move_names_down(workshop);
  if (graph.size() > options.limits.max_nodes) {
    throw_over_limit("the migrated model has too many values", "max_nodes",
                     options.limits.max_nodes);
  }
  done.possible_subclasses = std::move(traces.unlisted_classes);
  return done;
}

}  // namespace
}  // namespace migration

Migration migrate(Graph& graph, const MigrateOptions& options) {
  rename(graph, options.renames);
  return migration::run(graph, options);
}

std::string Migration::summary() const {
  constexpr std::size_t kMaxShown = 8;
  if (!happened()) return {};
  std::string versions;
  for (const std::string& version : saved_by) versions += (versions.empty() ? "" : ", ") + version;
  std::string text = fmt::format("The model was migrated from scikit-learn {} to {} ({} object{}).",
                                 versions, installed, objects, objects == 1 ? "" : "s");
  if (beyond_known) {
    text +=
        fmt::format(" This firkin knows the changes only up to {}; a newer firkin may know more.",
                    migration::kNewestKnown.without_fix().text());
  }
  for (std::size_t i = 0; i < std::min(notes.size(), kMaxShown); ++i) {
    const Note& note = notes[i];
    text +=
        fmt::format("\n  {}{}: {}.", note.path,
                    note.count > 1 ? fmt::format(" and {} more", note.count - 1) : "", note.text);
  }
  if (notes.size() > kMaxShown) text += fmt::format("\n  And {} more.", notes.size() - kMaxShown);
  return text;
}

}  // namespace firkin
