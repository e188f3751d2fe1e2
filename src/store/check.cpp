#include <fmt/core.h>

#include <set>

#include "store/log.h"
#include "store/marker.h"
#include "store/metadata.h"
#include "store/model.h"
#include "store/pack.h"
#include "store/upkeep.h"

namespace firkin::stores {
namespace {

class Checker {
 public:
  Checker(std::shared_ptr<StoreHandle> handle, const ReadOptions& options)
      : handle_(std::move(handle)), options_(options) {}

  void check_versions(CheckReport& report) {
    const auto versions = handle_->known([](Index& index) { return index.versions_after(0); });
    std::uint64_t total = 0;
    for (const Version& version : versions) total += version.info.size;
    std::uint64_t done = 0;
    for (const Version& version : versions) {
      const VersionInfo& info = version.info;
      const auto progress = [&](std::uint64_t bytes, std::uint64_t /*of*/) {
        if (options_.execution.progress) options_.execution.progress(done + bytes, total);
      };
      try {
        check_version(version, {options_.execution.threads, progress});
      } catch (const NotFoundError&) {
        continue;
      } catch (const CorruptFileError& error) {
        report.damaged.push_back({info.name, info.version, error.what()});
      } catch (const LimitError& error) {
        report.damaged.push_back({info.name, info.version, error.what()});
      } catch (const IncompatibleError& error) {
        report.damaged.push_back({info.name, info.version, error.what()});
      }
      ++report.versions;
      progress(info.size, 0);
      done += info.size;
    }
  }

  void check_packs(CheckReport& report) {
    const auto packs = handle_->known([](Index& index) { return index.packs(); });
    for (const PackName& name : flawed_packs(handle_->storage(), packs, sound_copies_)) {
      if (!handle_->current([&](Index& index) { return index.has_pack(name); })) continue;
      report.problems.push_back(
          fmt::format("{} is damaged or missing. Restore it from a backup; or, once no damaged "
                      "version is left, gc replaces it.",
                      pack_key(name)));
    }
  }

 private:
  void check_version(const Version& version, const Execution& execution) {
    const auto model = std::make_shared<const StoredModel>(handle_, version, options_.limits);
    std::vector<std::size_t> unread;
    std::set<ChunkRef> taken;
    for (std::size_t number = 0; number < model->chunks().size(); ++number) {
      const ChunkRef& chunk = model->chunks()[number];
      if (!sound_chunks_.contains(chunk) && taken.insert(chunk).second) unread.push_back(number);
    }
    const auto verify = [&](std::size_t number, const Memory& bytes,
                            const Recipe& recipe) -> StoredModel::Finish {
      const ChunkRef& chunk = model->chunks()[number];
      if (digest(bytes.bytes) != chunk.id) throw_malformed("a chunk does not match its SHA-256");
      std::vector<Place> places;
      recipe.for_each([&](const Recipe& part) { places.push_back(place_of(part.placed)); });
      return [this, chunk, places = std::move(places)] {
        sound_chunks_.insert(chunk);
        sound_copies_.insert(places.begin(), places.end());
      };
    };
    model->read_each(unread, execution, verify);

    const File file = open_model(model, {execution.threads, {}});
    static_cast<void>(metadata_of(file.read_description()));
    if (sound_graphs_.contains(version.manifest)) return;
    static_cast<void>(file.read_graph());
    sound_graphs_.insert(version.manifest);
  }

  std::shared_ptr<StoreHandle> handle_;
  const ReadOptions& options_;
  std::set<ChunkRef> sound_chunks_;
  std::set<Place> sound_copies_;
  std::set<ChunkId> sound_graphs_;  ///< By their manifests.
};

}  // namespace

CheckReport check(const StoreHandle& handle, const ReadOptions& options) {
  CheckReport report;
  Storage& storage = handle.storage();
  if (!has_sound_marker(storage))
    report.problems.push_back(fmt::format("{} is damaged or missing. gc replaces it.", kMarkerKey));
  const auto view = handle.independent();
  try {
    for (const std::uint64_t position : view->current([](Index& index) { return index.lost(); })) {
      report.problems.push_back(fmt::format(
          "{} is damaged or missing, and may have held a version. Restore it from a backup, or "
          "give up on it with `firkin store gc --drop-damaged`.",
          record_key(position)));
    }
  } catch (const CorruptFileError& error) {
    report.problems.emplace_back(error.what());
    return report;
  }
  for (std::string& flaw : flaws_in_log(storage)) report.problems.push_back(std::move(flaw));
  Checker checker(view, options);
  checker.check_versions(report);
  checker.check_packs(report);
  return report;
}

}  // namespace firkin::stores
