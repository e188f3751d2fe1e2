#pragma once
#include "migrate/records.h"
#include "migrate/steps.h"

namespace firkin::migration {

/// The fields of a `Tree`'s nodes.
enum TreeField : std::uint8_t {
  kLeft,
  kRight,
  kFeature,
  kThreshold,
  kImpurity,
  kSamples,
  kWeight,
  kMissingGoLeft
};

/// The nodes of a `Tree` in the layout of 1.3 to 1.9.
Records tree_nodes(const Part& tree, std::string_view dropped_fields = {});

/// Adds `name` to the parameters that a forest copies to each new tree, or takes it away.
Edit passing_on(const std::string& name, bool passed);

/// Refuses a tree estimator that was fitted on missing values, for a release that would reject
/// them.
void refuse_missing_values(const Part& estimator);

/// Adds the steps for the parameters that ensembles pass on to their trees. `max_features_auto` is
/// what "auto" meant to these classes.
void growth_steps(Steps& steps, std::string_view classes, const Given& max_features_auto);

}  // namespace firkin::migration
