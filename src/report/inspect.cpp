#include "firkin/inspect.h"

#include <fmt/core.h>

#include "firkin/nodes.h"
#include "format/description.h"
#include "graph/byte_io.h"
#include "graph/text.h"
#include "report/provenance.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

std::string show(const Json& value) {
  return printable(value.is_string() ? value.get<std::string>() : value.dump());
}

Json take_object(Json& from, const char* key) {
  if (!from.contains(key) || !from[key].is_object()) return Json::object();
  Json taken = std::move(from[key]);
  from.erase(key);
  return taken;
}

void append_members(std::string& text, const char* heading, const Json& object) {
  if (object.empty()) return;
  text += fmt::format("\n{}\n", heading);
  for (const auto& [key, value] : object.items()) {
    text += fmt::format("  {}: {}\n", printable(key), show(value));
  }
}

}  // namespace

Inspection::Inspection(const File& file, const OutlineOptions& options)
    : format_version(file.format_version()),
      file_bytes(file.size()),
      description(file.read_description()),
      has_sample(file.has_sample()) {
  parse_description(description);
  const Graph graph = file.read_graph();
  std::set<std::string> found;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.kind(id) == Kind::Buffer) array_bytes += graph.buffer(id)->size();
    if (graph.kind(id) == Kind::Global) found.insert(printable(GlobalNode(graph, id).dotted()));
  }
  names.assign(found.begin(), found.end());
  tree = outline(graph, options);
}

std::string Inspection::text() const {
  Json parsed = parse_description(description);
  Json& environment = parsed["environment"];
  std::string kind = fmt::format("firkin file, format {}", format_version);
  if (environment.contains("source")) {
    kind = (format_version == 0 ? "" : kind + ", converted from a ") + show(environment["source"]);
    environment.erase("source");
  }
  std::string text = fmt::format("{}: {}, holding {} of arrays\n", kind, human_size(file_bytes),
                                 human_size(array_bytes));
  if (!signature.text().empty()) text += signature.text() + "\n";
  if (has_sample) text += "It has sample rows, which `firkin verify` replays.\n";
  if (environment.erase("random_state") != 0) text += "It has the state of random generators.\n";
  drop_repeated_versions(environment);
  const Json packages = take_object(environment, "packages");
  const Json dependencies = take_object(environment, "requirements");
  const Json unindexed = take_object(environment, "unindexed");
  const Json provenance = take_object(environment, "provenance");
  Json conda = take_object(environment, "conda");
  if (!conda.empty())
    environment["conda"] = fmt::format("{} builds; see `firkin env`", conda["packages"].size());
  const Json inferred = take_object(environment, "inferred");
  append_members(text, "Saved with", environment);
  append_members(text, "Packages", packages);
  append_members(text, "Their dependencies", dependencies);
  append_members(text, "From no public index", unindexed);
  append_members(text, "Inferred", inferred);
  if (const auto lines = Provenance(provenance).lines(); !lines.empty()) {
    text += "\nProvenance\n";
    for (const auto& [label, value] : lines) text += fmt::format("  {}: {}\n", label, value);
  }
  append_members(text, "Metadata", parsed["metadata"]);
  return text + "\n" + tree;
}

std::string Inspection::json() const {
  const Json all{{"format_version", format_version},
                 {"file_bytes", file_bytes},
                 {"array_bytes", array_bytes},
                 {"has_sample", has_sample},
                 {"signature", signature.status_name()},
                 {"signer", signature.signer().empty() ? Json() : Json(signature.signer())},
                 {"names", names},
                 {"tree", tree}};
  // The description goes out as it came in, because parsing would round a large integer.
  return description.substr(0, description.rfind('}')) + "," + all.dump(-1, ' ', true).substr(1);
}

Plan audit(const File& file, const Trust& trust, MigrateOptions migration, Vouched vouched) {
  migration.description = [&file] { return file.read_description(); };
  migration.limits = file.limits();
  Graph graph = file.read_graph();
  migrate(graph, migration);
  Plan plan(std::move(graph), trust, file.limits(), vouched);
  file.check_unread();
  return plan;
}

}  // namespace firkin
