#include "migration.h"

#include <nanobind/stl/string.h>

#include "firkin/code.h"

namespace firkin {
namespace {

nb::object hook(const char* name) { return nb::module_::import_("firkin._migration").attr(name); }

/// Imports only names that the caller trusts, in a plan that has passed.
std::map<std::string, std::string, std::less<>> find_bases(const Plan& plan, const Migration& done,
                                                           nb::handle stand_ins) {
  std::map<std::string, std::string, std::less<>> bases;
  if (!plan.needs().empty() || done.possible_subclasses.empty()) return bases;
  const nb::gil_scoped_acquire acquired;
  const auto look_at = [&](const std::string& name, nb::handle type) {
    std::string base = from_str(hook("library_base")(type));
    if (!base.empty()) bases[name] = std::move(base);
  };
  for (const std::string& name : done.possible_subclasses) {
    const nb::object given = stand_ins.attr("get")(to_str(name));
    if (!given.is_none()) look_at(name, given);
  }
  for (const auto& [id, wanted] : plan.imports()) {
    if (done.possible_subclasses.contains(wanted.trusted_as) &&
        !nb::cast<bool>(stand_ins.attr("__contains__")(to_str(wanted.trusted_as)))) {
      look_at(wanted.trusted_as, hook("imported")(to_str(wanted.module), to_str(wanted.name)));
    }
  }
  for (const auto& [id, definition] : plan.definitions()) {
    const CodeNode code(plan.graph(), id);
    if (definition.by_name && code.importable && !bases.contains(definition.name) &&
        done.possible_subclasses.contains(definition.name)) {
      look_at(definition.name, hook("imported")(to_str(code.module), to_str(code.name)));
    }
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
  {
    Plan plan = attempt();
    options.bases = find_bases(plan, done, stand_ins);
    if (options.bases.empty()) return plan;
  }
  return attempt();
}

void bind_migration(nb::module_& module) {
  nb::class_<Migration>(module, "Migration")
      .def_prop_ro("happened", &Migration::happened)
      .def_prop_ro("summary", &Migration::summary)
      .def_prop_ro("has_notes", [](const Migration& self) { return !self.notes.empty(); });
}

}  // namespace firkin
