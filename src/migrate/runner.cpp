#include "migrate/runner.h"

#include <algorithm>

#include "firkin/error.h"
#include "graph/paths.h"
#include "graph/text.h"

namespace firkin::migration {
namespace {

std::string refusal_text(const Subject& subject, const std::string& type,
                         const std::string& installed, std::string_view why,
                         std::string_view way_out) {
  const bool dated = !subject.version.empty();
  const std::string version = printable(subject.version);
  return fmt::format(
      "a {} from {}, under scikit-learn {}: {}. {}{}se the model with {}, or train it again.",
      printable(type), dated ? "scikit-learn " + version : "an unknown release",
      printable(installed), printable(why, 400), way_out, way_out.empty() ? "U" : " Otherwise u",
      dated ? "scikit-learn==" + version : "the release that saved it");
}

}  // namespace

void Runner::attempt(const Subject& subject, const std::function<void()>& work) {
  workshop_.current = subject;
  const std::string type = workshop_.class_of(subject.id);
  const auto fail = [&](std::string text, bool is_corrupt) {
    failed_.insert(subject.id);
    failures_.push_back({subject.id, std::move(text), is_corrupt});
  };
  try {
    work();
  } catch (const Refusal& refusal) {
    fail(refusal_text(subject, type, installed_, refusal.what(), refusal.way_out), false);
  } catch (const UncheckedModel& why) {
    const std::string clause = fmt::format("it is not as that release saves one: {}", why.what());
    fail(refusal_text(subject, type, installed_, clause, ""), false);
  } catch (const InvalidModel& why) {
    fail(fmt::format("an impossible {}: {}. The model was damaged or altered before it was saved. "
                     "Get a sound copy, or train it again.",
                     printable(type), printable(why.what(), 400)),
         true);
  }
}

void Runner::apply(const Steps::ByClass& steps, const Subject& subject, bool upward) {
  const Part object(workshop_, subject.id, "it");
  std::vector<const Step*> due;
  for (const std::string& name : {std::string(subject.is_estimator ? Steps::kEveryEstimator : ""),
                                  object.class_name(), object.kept_as()}) {
    const auto found = steps.find(name);
    if (found != steps.end()) due.insert(due.end(), found->second.begin(), found->second.end());
  }
  if (due.empty()) return;
  if (!upward) std::ranges::reverse(due);
  attempt(subject, [&] {
    for (const Step* step : due) upward ? step->run_up(object) : step->run_down(object);
  });
}

void Runner::cross(Release release, const Steps::ByClass& steps, bool upward) {
  std::vector<Subject> next;
  next.reserve(subjects_.size());
  for (Subject& subject : subjects_) {
    if ((subject.release < release) == upward && !failed_.contains(subject.id)) {
      apply(steps, subject, upward);
    }
    std::ranges::move(workshop_.made, std::back_inserter(next));
    workshop_.made.clear();
    next.push_back(std::move(subject));
  }
  subjects_ = std::move(next);
}

Migration Runner::run(std::vector<Subject> subjects) {
  if (subjects.empty()) return {};
  subjects_ = std::move(subjects);
  const auto& releases = all_steps().by_release();
  const auto first_ahead = releases.upper_bound(workshop_.installed);
  for (auto at = releases.begin(); at != first_ahead; ++at) cross(at->first, at->second, true);
  for (auto at = releases.end(); at != first_ahead;) {
    --at;
    cross(at->first, at->second, false);
  }
  Migration done = report();
  for (const Subject& subject : subjects_) {
    const Part object(workshop_, subject.id);
    if (subject.is_estimator && !workshop_.is_subclass(subject.id))
      attempt(subject, [&] { object.set(kVersionKey, installed_); });
  }
  return done;
}

/// What was said of an object that the model no longer holds is left out.
Migration Runner::report() const {
  const Graph& graph = workshop_.graph;
  const auto references = count_references(graph);
  std::optional<Paths> paths;
  const auto path_to = [&](NodeId id) { return (paths ? *paths : paths.emplace(graph)).to(id); };
  for (const Failure& failure : failures_) {
    if (references[failure.id] == 0) continue;
    std::string message =
        fmt::format("cannot load {}, {}", path_to(failure.id), failure.rest_of_message);
    if (failure.is_corrupt) throw CorruptFileError(std::move(message));
    throw IncompatibleError(std::move(message));
  }

  Migration done;
  done.installed = printable(installed_);
  for (const Subject& subject : subjects_) {
    const bool same = subject.release.without_fix() == workshop_.installed.without_fix();
    if (references[subject.id] == 0 || subject.version.empty() || (same && workshop_.edits == 0))
      continue;
    ++done.objects;
    done.beyond_known |= !same && is_beyond_known(std::max(subject.release, workshop_.installed));
    std::string version = printable(subject.version);
    if (done.saved_by.size() < 8 && std::ranges::count(done.saved_by, version) == 0) {
      done.saved_by.push_back(std::move(version));
    }
  }

  std::map<std::string, std::size_t> places;
  const auto add_note = [&](NodeId id, const std::string& text) {
    const auto [place, added] = places.try_emplace(text, done.notes.size());
    if (added) done.notes.push_back({path_to(id), printable(text, 400)});
    ++done.notes[place->second].count;
    return added;
  };
  std::unordered_set<NodeId> said;
  for (const NodeId id : workshop_.kept) {
    const Compat* compat = all_steps().find_compat(Part(workshop_, id).kept_as());
    if (references[id] == 0 || compat == nullptr || !said.insert(id).second) continue;
    const std::string name = compat->module + "." + compat->name;
    if (add_note(id, fmt::format("it is now a {}, which keeps {}", name, compat->keeps))) {
      done.compat.push_back(name);
    }
  }
  for (const auto& [id, text] : workshop_.notes) {
    if (references[id] != 0) add_note(id, text);
  }
  return done;
}

}  // namespace firkin::migration
