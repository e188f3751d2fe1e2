#include "migrate/sklearn/families.h"

// Ensembles of named members: voting and stacking.

namespace firkin::migration {
namespace {

bool is_dropped(const Part& named) { return named.item(1).is_any({none, "drop"}); }

/// Until 0.22 a dropped member put the names after it out of step.
void name_members(const Part& ensemble) {
  if (!ensemble.has("estimators_")) return;
  std::vector<Given> entries;
  std::size_t next = 0;
  for (const Part& named : ensemble["estimators"].items()) {
    entries.emplace_back(named.item(0));
    entries.push_back(is_dropped(named) ? Given("drop") : ensemble["estimators_"].item(next++));
  }
  const Part bunch = ensemble.make().object("sklearn.utils._bunch", "Bunch", {});
  bunch.set_slot(ObjectNode::kEntries, ensemble.make().tuple(entries));
  ensemble.set("named_estimators_", bunch);
}

void spell_out_dropped(const Part& ensemble) {
  const Maker make = ensemble.make();
  std::vector<Given> members;
  bool changed = false;
  for (const Part& named : ensemble["estimators"].items()) {
    const bool is_none = named.item(1).is_none();
    members.emplace_back(is_none ? make.tuple({named.item(0), "drop"}) : named);
    changed |= is_none;
  }
  if (!changed) return;
  ensemble.set("estimators", make.list(members));
  name_members(ensemble);
}

}  // namespace

void voting_steps(Steps& steps) {
  const std::string_view voting = "VotingClassifier VotingRegressor";
  steps.at({0, 19}, "VotingClassifier").drops("named_estimators").adds("flatten_transform", false);
  steps.at({0, 22}, voting).up(name_members);
  steps.at({0, 23}, voting).adds("verbose", false);
  steps.at({0, 24}, voting).up(spell_out_dropped);
  steps.at({1, 1}, "VotingClassifier").retires("flatten_transform", none, false);
  steps.at({1, 2}, "StackingClassifier").renames("_le", "_label_encoder");
}

}  // namespace firkin::migration
