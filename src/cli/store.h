#pragma once

#include "cli/commands.h"
#include "firkin/store.h"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's own name.
class App;
}

namespace firkin::cli {

/// What the `firkin store` commands take.
struct StoreRequest {
  std::string store;
  std::optional<std::string> name;
  std::optional<std::uint64_t> version;
  std::string file;  ///< To put, or to write.
  bool json = false;
  Limits limits;

  std::vector<std::string> metadata;
  std::vector<std::string> metrics;
  Compression compression = Compression::Auto;

  std::vector<std::string> where;
  Query query;

  std::vector<std::uint64_t> versions;
  bool all = false;
  bool drop_damaged = false;

  /// The command that was chosen, if any.
  Status (*command)(const StoreRequest&) = nullptr;
};

void add_store_commands(CLI::App& app, StoreRequest& request);

Status run_store_put(const StoreRequest& request);
Status run_store_get(const StoreRequest& request);
Status run_store_export(const StoreRequest& request);
Status run_store_list(const StoreRequest& request);
Status run_store_remove(const StoreRequest& request);
Status run_store_gc(const StoreRequest& request);
Status run_store_check(const StoreRequest& request);

/// In UTC, as ISO 8601 writes it.
std::string time_of(const VersionInfo& info);
/// Each key that the query tests or sorts by gets a column.
void print_table(const std::vector<VersionInfo>& versions, const Query& query);

/// The JSON object that `--metadata` and `--metric` spell.
std::string metadata_given(const StoreRequest& request);

}  // namespace firkin::cli
