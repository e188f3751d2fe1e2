#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "firkin/code_listing.h"
#include "firkin/error.h"
#include "format/description.h"
#include "graph/text.h"
#include "report/provenance.h"

namespace firkin::cli {
namespace {

namespace fs = std::filesystem;

/// The file chose the module's name, so only letters, digits and inner dots are kept of it.
std::string file_name_for(std::string_view module, std::set<std::string>& taken) {
  constexpr std::size_t kLongest = 100;
  std::string stem;
  for (const char letter : module.substr(0, kLongest)) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0;
    stem += plain || (letter == '.' && !stem.empty()) ? letter : '_';
  }
  if (stem.empty()) stem = "unnamed";
  while (!taken.insert(stem).second) stem += fmt::format("_{}", taken.size());
  return stem + ".py";
}

void extract(const CodeListing& listing, const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) {
    throw Error(
        printable(folder.string(), SIZE_MAX) +
        " exists and is not an empty folder. Give a new name, so that nothing is replaced.");
  }
  fs::create_directories(folder, error);
  if (error) throw IoError(error.value(), folder.string());
  std::set<std::string> taken;
  for (const auto& [module, text] : listing.modules) {
    const fs::path path = folder / file_name_for(module, taken);
    const auto sink = Sink::create(path.string());
    sink->write(as_bytes(text));
    sink->commit();
    fmt::print(stderr, "Wrote {}\n", printable(path.string(), SIZE_MAX));
  }
}

}  // namespace

Status run_script(const Request& request) {
  return for_each_file(request, [&](const std::string& path) {
    auto description = parse_description(open_file(path, request.limits).read_description());
    const std::string script = Provenance(description["environment"]["provenance"]).script;
    if (script.empty()) fmt::print(stderr, "{} holds no script.\n", shown_place(path));
    const nlohmann::json report{{"file", shown_place(path)}, {"script", script}};
    fmt::print("{}", request.json ? report.dump(-1, ' ', true) + "\n" : script);
    return kFine;
  });
}

Status run_code(const Request& request, const std::string& folder) {
  if (!folder.empty() && request.files.size() > 1) throw Error("--extract takes one model file");
  return for_each_file(request, [&](const std::string& path) {
    const File file = open_file(path, request.limits);
    Graph graph = file.read_graph();
    // As the audit does, so that the digests are the ones that it asks for.
    MigrateOptions migration;
    migration.description = [&file] { return file.read_description(); };
    migration.limits = request.limits;
    migration.will_replay = file.has_sample();
    migrate(graph, migration);
    const CodeListing listing = list_code(graph, request.limits);
    const std::string name = shown_place(path);
    if (listing.modules.empty()) {
      fmt::print(stderr, "{} holds no code.\n", name);
    } else if (!folder.empty()) {
      extract(listing, folder);
    }
    if (request.json) {
      const nlohmann::json report{{"file", name}, {"modules", listing.modules}};
      fmt::print("{}\n", report.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    } else if (folder.empty() && !listing.modules.empty()) {
      if (request.files.size() > 1) fmt::print("# ==== {} ====\n", name);
      fmt::print("{}", listing.text());
    }
    return kFine;
  });
}

}  // namespace firkin::cli
