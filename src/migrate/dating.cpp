#include "migrate/dating.h"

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

}  // namespace

void date(Workshop& workshop, Subject& subject) {
  subject.is_estimator = subject.is_estimator || workshop.is_subclass(subject.id) ||
                         is_listed_estimator(workshop.graph, subject.id);
  if (subject.version.empty()) {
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
