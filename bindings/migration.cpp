#include "migration.h"

#include <nanobind/stl/string.h>

#include <algorithm>

namespace firkin {
namespace {

nb::object hook(const char* name) { return nb::module_::import_("firkin._migration").attr(name); }

/// Imports only names that the caller trusts, in a plan that has passed.
std::map<std::string, std::string, std::less<>> find_bases(const Plan& plan, const Migration& done,
                                                           nb::handle stand_ins) {
  std::map<std::string, std::string, std::less<>> bases;
  if (!plan.needs().empty() || done.possible_subclasses.empty()) return bases;
  const nb::gil_scoped_acquire acquired;
  for (const auto& [id, wanted] : plan.imports()) {
    if (wanted.trusted_as.empty() || !done.possible_subclasses.contains(wanted.trusted_as))
      continue;
    std::string base =
        from_str(hook("library_base")(to_str(wanted.module), to_str(wanted.name), stand_ins));
    if (!base.empty()) bases[wanted.trusted_as] = std::move(base);
  }
  return bases;
}

}  // namespace

MigrateOptions migrate_options(const File& file) {
  MigrateOptions options;
  options.installed = [] {
    const nb::gil_scoped_acquire acquired;
    return from_str(hook("installed_version")());
  };
  options.description = [&file] { return file.read_description(); };
  options.limits = file.limits();
  return options;
}

Plan migrate_and_judge(const std::function<Graph()>& read, const std::function<Plan(Graph)>& judge,
                       MigrateOptions options, nb::handle stand_ins, Migration& done) {
  const auto attempt = [&] {
    Graph graph = read();
    done = migrate(graph, options);
    return judge(std::move(graph));
  };
  if (Plan plan = attempt(); (options.bases = find_bases(plan, done, stand_ins)).empty())
    return plan;
  return attempt();
}

void bind_migration(nb::module_& module) {
  nb::class_<Migration>(module, "Migration")
      .def_prop_ro("happened", &Migration::happened)
      .def_prop_ro("summary", &Migration::summary)
      .def_prop_ro("has_notes", [](const Migration& self) { return !self.notes.empty(); });
}

}  // namespace firkin
