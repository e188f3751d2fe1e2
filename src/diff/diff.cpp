#include "firkin/diff.h"

#include <set>

#include "diff/walk.h"
#include "firkin/migrate.h"
#include "format/description.h"
#include "graph/text.h"
#include "models/budget.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

/// A file's contents, as written and as the newest scikit-learn would have them.
struct Side {
  Side(const File& file, const std::string& name) {
    try {
      description = parse_description(file.read_description());
      drop_repeated_versions(description["environment"]);
      written = file.read_graph();
      file.fetch_buffers(written);
      file.check_unread();
      try_to_migrate(file);
    } catch (Error& error) {
      if (!name.empty()) error.set_file(name);
      throw;
    }
  }

  void try_to_migrate(const File& file) {
    MigrateOptions options;
    options.description = [&] { return file.read_description(); };
    options.limits = file.limits();
    try {
      migrate(migrated.emplace(written), options);
    } catch (const IncompatibleError&) {
      migrated.reset();
    }
  }

  Json description;
  Graph written;
  std::optional<Graph> migrated;
};

std::optional<std::string> shown(const Json* value) {
  if (value == nullptr) return std::nullopt;
  return printable(value->is_string() ? value->get<std::string>() : value->dump());
}

/// Either may be null, for a key that is absent. `parse_description` has bounded the depth.
void compare_json(const Json* a, const Json* b, const std::string& path, Change::Topic topic,
                  diffs::Changes& changes) {
  if ((a != nullptr && !a->is_object()) || (b != nullptr && !b->is_object())) {
    if (a == nullptr || b == nullptr || *a != *b)
      changes.add({topic, path, shown(a), shown(b)}, path);
    return;
  }
  std::set<std::string> keys;
  for (const Json* side : {a, b}) {
    if (side == nullptr) continue;
    for (const auto& each : side->items()) keys.insert(each.key());
  }
  for (const std::string& key : keys) {
    const auto member = [&](const Json* side) {
      return side != nullptr && side->contains(key) ? &side->at(key) : nullptr;
    };
    compare_json(member(a), member(b),
                 fmt::format("{}{}{}", path, path.empty() ? "" : ".", printable(key)), topic,
                 changes);
  }
}

}  // namespace

Diff diff(const File& first, const File& second, const DiffOptions& options) {
  const Side a(first, options.first_name), b(second, options.second_name);
  diffs::Changes changes(options.all);
  compare_json(&a.description["environment"], &b.description["environment"], "",
               Change::Topic::Version, changes);
  compare_json(&a.description["metadata"], &b.description["metadata"], "", Change::Topic::Metadata,
               changes);

  const bool are_migrated = a.migrated && b.migrated;
  const Graph &before = are_migrated ? *a.migrated : a.written,
              &after = are_migrated ? *b.migrated : b.written;
  Ledger ledger(add_arrays_to(add_arrays_to(ledger_budget(first.limits()), before), after));
  diffs::compare_models({before, before.root(), ledger}, {after, after.root(), ledger}, changes);
  return std::move(changes).finish();
}

}  // namespace firkin
