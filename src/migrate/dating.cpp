#include "migrate/dating.h"

#include <algorithm>

#include "migrate/steps.h"
#include "policy/catalog.h"

namespace firkin::migration {
namespace {

bool is_listed_estimator(const Graph& graph, NodeId id) {
  const GlobalNode type(graph, graph.child(id, ObjectNode::kCallee));
  const Entry* entry = find_entry(type.module, type.name);
  return entry != nullptr && entry->groups.contains("estimator");
}

void require_a_way(const Workshop& workshop, const Subject& subject) {
  const Release from = subject.release.without_fix();
  const Release to = workshop.installed.without_fix();
  if (from == to) return;
  if (from < kOldestSource) throw Refusal("firkin knows the releases from 0.18 on", "");
  if (to < kOldestTarget) {
    throw Refusal("firkin migrates only to 1.3 and later", "Upgrade scikit-learn.");
  }
  if (workshop.options.will_replay) return;
  if (subject.version.find("dev") != std::string::npos) {
    throw Refusal("a development build may have had any of that release's changes", "");
  }
  if (is_beyond_known(from) && to < from) {
    throw Refusal(fmt::format("this firkin knows the releases up to {}, and there are no stored "
                              "predictions to check the model against",
                              kNewestKnown.without_fix().text()),
                  "Upgrade scikit-learn or firkin.");
  }
}

/// Whether, by the steps, an estimator of the class `name` has each parameter in `release`.
std::map<std::string, bool> parameters_in(Release release, const std::string& name) {
  std::map<std::string, bool> present;
  for (const auto& [changed, by_class] : all_steps().by_release()) {
    const auto steps = by_class.find(name);
    if (steps == by_class.end()) continue;
    const auto apply = [&, past = changed <= release](const std::string& parameter, bool added) {
      if (past) present[parameter] = added;
      if (!past) present.try_emplace(parameter, !added);
    };
    for (const Step* step : steps->second) {
      for (const std::string& parameter : step->added()) apply(parameter, true);
      for (const std::string& parameter : step->removed()) apply(parameter, false);
    }
  }
  return present;
}

/// scikit-learn writes its version only into its own classes, so a subclass that is alone in a
/// pickle is dated by the parameters that it has. Those of the installed release need no migration.
void date_by_parameters(Workshop& workshop, Subject& subject) {
  const Part object(workshop, subject.id);
  const std::string name = object.class_name();
  const auto misfits = [&](Release release) {
    return std::ranges::count_if(parameters_in(release, name), [&](const auto& parameter) {
      return object.has(parameter.first) != parameter.second;
    });
  };
  std::map<std::ptrdiff_t, std::vector<Release>> by_misfits{
      {misfits(kOldestSource), {kOldestSource}}};
  for (const auto& [release, by_class] : all_steps().by_release()) {
    if (by_class.contains(name)) by_misfits[misfits(release)].push_back(release);
  }
  const auto& [fewest, candidates] = *by_misfits.begin();
  if (misfits(workshop.installed) <= fewest) {
    subject.release = workshop.installed;
    return;
  }
  // Each candidate begins a run of releases in which the class did not change. Starting from the
  // first is right only if the steps up to the last do no harm to an object that has had them.
  const auto& releases = all_steps().by_release();
  const auto can_repeat = [&](const auto& release) {
    const auto steps = release.second.find(name);
    return steps == release.second.end() || std::ranges::all_of(steps->second, &Step::can_repeat);
  };
  if (!std::all_of(releases.upper_bound(candidates.front()),
                   releases.upper_bound(candidates.back()), can_repeat)) {
    throw Refusal(
        fmt::format(
            "it is of a subclass, which does not record its release, and its parameters fit "
            "any from {} to {} or so, between which the class changed",
            candidates.front().text(), candidates.back().text()),
        "Under that release, pickle it in a tuple with any estimator of scikit-learn's own.");
  }
  subject.release = candidates.front();
  subject.version = subject.release.text();
  object.note("a subclass does not record its release, so its parameters were taken for a sign");
  require_a_way(workshop, subject);
}

}  // namespace

void date(Workshop& workshop, Subject& subject) {
  const bool is_subclass = workshop.is_subclass(subject.id);
  subject.is_estimator =
      subject.is_estimator || is_subclass || is_listed_estimator(workshop.graph, subject.id);
  if (subject.version.empty()) {
    if (is_subclass) return date_by_parameters(workshop, subject);
    if (subject.is_estimator) {
      throw Refusal("it does not say which release saved it, so it is from before 0.18", "");
    }
    subject.release = kOldestSource;
    return;
  }
  const auto release = Release::parse(subject.version);
  if (!release) throw Refusal("that is not a version that firkin can read", "");
  subject.release = *release;
  require_a_way(workshop, subject);
}

}  // namespace firkin::migration
