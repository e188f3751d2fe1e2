#pragma once
#include <functional>

#include "firkin/audit.h"
#include "firkin/file.h"
#include "firkin/migrate.h"
#include "python.h"

namespace firkin {

/// For migrating `file`, which must outlive them, to the scikit-learn of this process.
MigrateOptions migrate_options(const File& file);

/// Migrates the graph that `read` gives, and has `judge` audit it. If that passes and a trusted
/// class then turns out to derive from an estimator, all three are done again with that knowledge.
/// Call it without the GIL.
Plan migrate_and_judge(const std::function<Graph()>& read, const std::function<Plan(Graph)>& judge,
                       MigrateOptions options, nb::handle stand_ins, Migration& done);

void bind_migration(nb::module_& module);

}  // namespace firkin
