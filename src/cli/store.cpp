#include "cli/store.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/progress.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Json = nlohmann::ordered_json;

Store open_store(const StoreRequest& request, bool create = false) {
  return Store(open_storage(request.store), {.create = create});
}

void print(const Json& value) {
  fmt::print("{}\n", value.dump(-1, ' ', true, Json::error_handler_t::replace));
}

Json json_of(const VersionInfo& info) {
  return {{"name", info.name}, {"version", info.version}, {"created", time_of(info)},
          {"size", info.size}, {"added", info.added},     {"metadata", Json::parse(info.metadata)}};
}

std::string title_of(const std::string& name, std::uint64_t version) {
  return fmt::format("{} version {}", firkin::quoted(name, SIZE_MAX), version);
}

}  // namespace

Status run_store_put(const StoreRequest& request) {
  const std::string metadata = metadata_given(request);
  std::optional<PrivateKey> key;
  // The key only renews a signature that it made, and without it that one is kept.
  failure_of("", [&] {
    if (const auto keyring = Keyring::of_user()) key = keyring->own_key();
  });
  std::shared_ptr<Source> source;
  // No store is made for a file that is not a model.
  const std::string failure = failure_of(request.file, [&] {
    source = open_source(request.file);
    static_cast<void>(File(source, {request.limits, {}}));
  });
  if (!failure.empty()) {
    report_failure(failure);
    return kUnusable;
  }
  const PutOptions options{{request.compression, show_progress(""), key ? &*key : nullptr}};
  const Store store = open_store(request, true);
  VersionInfo info;
  try {
    info = store.put_file(*request.name, source, metadata, options, request.limits);
  } catch (Error& error) {
    // The fault may be the file's or the store's.
    error.set_file(shown_place(request.store) + ": putting " + shown_place(request.file));
    throw;
  }
  if (request.json) {
    print(json_of(info));
  } else {
    fmt::print("Stored {}: {}, which added {}.\n", title_of(info.name, info.version),
               human_size(info.size), human_size(info.added));
  }
  return kFine;
}

Status run_store_get(const StoreRequest& request) {
  if (!request.file.empty()) return run_store_export(request);
  const Store store = open_store(request);
  const VersionInfo info = store.info(*request.name, request.version);
  const Inspection found =
      inspect(store.get(info.name, info.version, {request.limits, {}}), Signers::of_user());
  if (request.json) {
    Json report = Json::parse(found.json());
    report.update(json_of(info));
    print(report);
  } else {
    fmt::print("{}, put at {}: {}\n", title_of(info.name, info.version), time_of(info),
               found.text());
  }
  return kFine;
}

Status run_store_export(const StoreRequest& request) {
  const bool piped = request.file == "-";
  if (piped && (request.json || isatty(STDOUT_FILENO) != 0))
    throw Error("a model's bytes go neither to a terminal nor with --json. Name a file for them.");
  const Store store = open_store(request);
  const VersionInfo info = store.info(*request.name, request.version);
  store.export_file(info.name, info.version, *create_sink(request.file), request.compression,
                    {request.limits, show_progress("")});
  if (request.json) {
    Json report = json_of(info);
    report["output"] = shown_place(request.file);
    print(report);
  } else if (!piped) {
    fmt::print(stderr, "Wrote {} to {}.\n", title_of(info.name, info.version),
               shown_place(request.file));
  }
  return kFine;
}

Status run_store_list(const StoreRequest& request) {
  Query query = request.query;
  query.name = request.name;
  for (const std::string& test : request.where) query.where.push_back(Condition::parse(test));
  const Store store = open_store(request);
  const std::vector<VersionInfo> versions = store.list(query);
  if (versions.empty()) {
    fmt::print(stderr, "There is no such version.\n");
  } else if (request.json) {
    for (const VersionInfo& each : versions) print(json_of(each));
  } else {
    print_table(versions, query);
  }
  if (store.lost_records() == 0) return kFine;
  report_failure("some records are damaged, so versions may be missing; see `firkin store check`.");
  return kFound;
}

Status run_store_remove(const StoreRequest& request) {
  if (!request.all && request.versions.empty())
    throw Error("say which versions to remove, with --version N or --all.");
  const auto chosen = request.all ? std::nullopt : std::optional(request.versions);
  const std::vector<std::uint64_t> removed = open_store(request).remove(*request.name, chosen);
  if (request.json) print({{"name", *request.name}, {"removed", removed}});
  for (const std::uint64_t version : removed) {
    if (!request.json) fmt::print("Removed {}.\n", title_of(*request.name, version));
  }
  std::vector<std::uint64_t> absent = request.versions;
  std::erase_if(absent, [&](auto version) { return std::ranges::count(removed, version) > 0; });
  if (absent.empty() && !removed.empty()) return kFine;
  report_failure(fmt::format("{} has no version{}{}.", firkin::quoted(*request.name, SIZE_MAX),
                             absent.empty() ? "s" : " ", fmt::join(absent, ", ")));
  return kFound;
}

Status run_store_gc(const StoreRequest& request) {
  const GcReport done = open_store(request).gc(
      {.drop_damaged = request.drop_damaged, .execution = show_progress("")});
  if (request.json) {
    print({{"packs_removed", done.packs_removed},
           {"packs_written", done.packs_written},
           {"bytes_removed", done.bytes_removed},
           {"bytes_written", done.bytes_written}});
  } else {
    fmt::print("Packs removed: {} ({}). Packs written: {} ({}).\n", done.packs_removed,
               human_size(done.bytes_removed), done.packs_written, human_size(done.bytes_written));
  }
  return kFine;
}

Status run_store_check(const StoreRequest& request) {
  const CheckReport found = open_store(request).check({request.limits, show_progress("")});
  if (request.json) {
    Json damaged = Json::array();
    for (const auto& [name, version, reason] : found.damaged)
      damaged.push_back({{"name", name}, {"version", version}, {"reason", reason}});
    print({{"ok", found.ok()},
           {"versions", found.versions},
           {"damaged", damaged},
           {"problems", found.problems}});
  } else {
    for (const auto& [name, version, reason] : found.damaged)
      fmt::print("{}: {}\n", title_of(name, version), printable(reason, SIZE_MAX));
    for (const std::string& problem : found.problems)
      fmt::print("{}\n", printable(problem, SIZE_MAX));
    fmt::print("{}: {}{} checked, {} damaged\n", shown_place(request.store),
               found.ok() ? "ok, " : "", found.versions, found.damaged.size());
  }
  return found.ok() ? kFine : kFound;
}

}  // namespace firkin::cli
