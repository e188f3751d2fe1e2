#include "firkin/store.h"

#include <fmt/core.h>

#include <set>

#include "graph/text.h"
#include "store/log.h"
#include "store/log_objects.h"
#include "store/marker.h"
#include "store/model.h"
#include "store/objects.h"
#include "store/put.h"
#include "store/upkeep.h"

namespace firkin {

using namespace stores;

namespace {

void check_name(std::string_view name) {
  if (is_valid_name(name)) return;
  throw std::invalid_argument(fmt::format(
      "{} cannot name a model. A name is UTF-8 text of 1 to 1,024 bytes.", firkin::quoted(name)));
}

/// An older model in place of the newest would be a wrong answer that nobody notices.
void check_is_newest(Index& index, const Version& version) {
  for (const std::uint64_t position : index.lost()) {
    if (position < version.put.position) continue;
    throw CorruptFileError(fmt::format(
        "{} is damaged, and may hold a newer version of {}. Ask for version {} by its number, "
        "restore that file from a backup, or give up on it with `firkin store gc --drop-damaged`.",
        record_key(position), firkin::quoted(version.info.name), version.info.version));
  }
}

Version find(StoreHandle& handle, std::string_view name, std::optional<std::uint64_t> number) {
  check_name(name);
  return naming(handle.storage().location(), [&] {
    return handle.current([&](Index& index) {
      if (auto version = index.find(name, number)) {
        if (!number) check_is_newest(index, *version);
        return *std::move(version);
      }
      const char* doubt = index.lost().empty() ? "" : " Some of the store's records are damaged.";
      if (const auto newest = index.find(name, std::nullopt); newest && number) {
        throw NotFoundError(fmt::format("{} has no version {}. Its newest is {}.{}",
                                        firkin::quoted(name), *number, newest->info.version,
                                        doubt));
      }
      throw NotFoundError(fmt::format("no model is named {}. `list` shows those that there are.{}",
                                      firkin::quoted(name), doubt));
    });
  });
}

/// Runs `use` on a version. If the newest is removed meanwhile, another is the newest.
template <class Use>
auto with_model(const std::shared_ptr<StoreHandle>& handle, std::string_view name,
                std::optional<std::uint64_t> number, const Limits& limits, Use use) {
  while (true) {
    const Version version = find(*handle, name, number);
    const std::string place = whereabouts(handle->storage(), version.info);
    std::shared_ptr<const StoredModel> model;
    try {
      model = naming(place, [&] { return std::make_shared<StoredModel>(handle, version, limits); });
    } catch (const NotFoundError&) {
      continue;
    }
    return naming(place, [&] { return use(model); });
  }
}

std::vector<std::uint64_t> remove_versions(StoreHandle& handle, std::string_view name,
                                           std::optional<std::set<std::uint64_t>> chosen) {
  std::set<std::uint64_t> removed;
  Change change;
  for (Contention contention;; contention.lost(change.at.position)) {
    change.at = {handle.refresh().at.position + 1, random_token()};
    change.removed.clear();
    const Query query{.name = std::string(name)};
    for (const VersionInfo& info : handle.known([&](Index& index) { return index.list(query); })) {
      if (!chosen || chosen->contains(info.version))
        change.removed.push_back({info.name, info.version});
    }
    if (change.removed.empty()) break;
    const Appended appended = append(handle.storage(), change);
    if (appended == Appended::No) continue;
    for (const Numbered& each : change.removed) removed.insert(each.version);
    if (appended == Appended::Yes) break;
    // It may have gone in, and then versions that came after it must stay.
    chosen = removed;
  }
  return {removed.begin(), removed.end()};
}

}  // namespace

Store::Store(std::shared_ptr<Storage> storage, StoreOptions options) {
  const std::string place = storage->location();
  naming(place, [&] { open_store(*storage, options.create); });
  handle_ = std::make_shared<StoreHandle>(std::move(storage),
                                          IndexCache(std::move(options.cache_folder), place));
}

VersionInfo Store::put(std::string_view name, const Graph& graph, std::string_view description,
                       const PutOptions& options) const {
  check_name(name);
  return naming(location(), [&] { return put_graph(*handle_, name, graph, description, options); });
}

VersionInfo Store::put_file(std::string_view name, const std::shared_ptr<Source>& file,
                            std::string_view metadata, const PutOptions& options,
                            const Limits& limits) const {
  check_name(name);
  return stores::put_file(*handle_, name, file, metadata, options, limits);
}

File Store::get(std::string_view name, std::optional<std::uint64_t> version,
                ReadOptions options) const {
  return with_model(handle_, name, version, options.limits,
                    [&](const auto& model) { return open_model(model, options.execution); });
}

VersionInfo Store::info(std::string_view name, std::optional<std::uint64_t> version) const {
  return find(*handle_, name, version).info;
}

std::vector<VersionInfo> Store::list(const Query& query) const {
  if (query.name) check_name(*query.name);
  return naming(location(),
                [&] { return handle_->current([&](Index& index) { return index.list(query); }); });
}

std::size_t Store::lost_records() const {
  return naming(location(),
                [&] { return handle_->current([](Index& index) { return index.lost().size(); }); });
}

void Store::export_file(std::string_view name, std::optional<std::uint64_t> version, Sink& sink,
                        Compression compression, ReadOptions options) const {
  with_model(handle_, name, version, options.limits,
             [&](const auto& model) { export_model(model, sink, compression, options.execution); });
}

std::vector<std::uint64_t> Store::remove(
    std::string_view name, const std::optional<std::vector<std::uint64_t>>& versions) const {
  check_name(name);
  std::optional<std::set<std::uint64_t>> chosen;
  if (versions) chosen.emplace(versions->begin(), versions->end());
  return naming(location(), [&] { return remove_versions(*handle_, name, std::move(chosen)); });
}

GcReport Store::gc(const GcOptions& options) const {
  return naming(location(), [&] { return collect(handle_, options); });
}

CheckReport Store::check(const ReadOptions& options) const {
  return naming(location(), [&] { return stores::check(*handle_, options); });
}

std::string Store::location() const { return handle_->storage().location(); }

}  // namespace firkin
