#include <fmt/core.h>

#include <thread>

#include "store/log.h"
#include "store/marker.h"
#include "store/model.h"
#include "store/objects.h"
#include "store/repack.h"
#include "store/upkeep.h"

// docs/store-format.md says why this is safe beside puts, gets and other collections.

namespace firkin::stores {
namespace {

bool is_disk_full(const IoError& error) {
  return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

/// One try at a sweep, which holds only if no other sweep is committed meanwhile.
class Sweep {
 public:
  Sweep(StoreHandle& handle, const GcOptions& options, GcReport& report)
      : handle_(handle), options_(options), report_(report) {
    change_.kind = Change::Kind::Sweep;
  }

  /// Returns false if it must start again. With `forced`, even a sweep of nothing is committed.
  bool run(bool repacks, bool forced) {
    find_strays();
    start_ = handle_.refresh();
    marked_up_to_ = start_.at.position;
    change_.forgotten = handle_.known([](Index& index) { return index.lost(); });
    if (!change_.forgotten.empty() && !options_.drop_damaged) {
      throw CorruptFileError(fmt::format(
          "{} is damaged, so what it holds is unknown. Restore it from a backup, or give up on it "
          "with `firkin store gc --drop-damaged`.",
          record_key(change_.forgotten[0])));
    }
    packs_ = handle_.known([](Index& index) { return index.packs(); });
    Marks marks(handle_);
    if (!mark(marks, 0)) return false;
    repacking_ = repacks ? repack(handle_, packs_, marks, options_) : unused_packs(packs_, marks);
    // Records are given up on only once all that was salvaged has been moved.
    if (!repacks) change_.forgotten.clear();
    change_.packs = repacking_.written;
    return commit(forced);
  }

 private:
  /// Packs that no record names: those of puts that died, or that are about to commit.
  void find_strays() {
    constexpr std::chrono::milliseconds kPause{25};
    strays_ = list_packs(handle_.storage());
    const auto deadline = std::chrono::steady_clock::now() + options_.patience;
    while (true) {
      handle_.refresh();
      drop_recorded_strays();
      const bool settled = std::ranges::all_of(strays_, [&](const ListedPack& pack) {
        return handle_.known([&](Index& index) { return index.is_barred(pack.name); });
      });
      if (settled || std::chrono::steady_clock::now() >= deadline) return;
      std::this_thread::sleep_for(std::min(kPause, options_.patience));
    }
  }

  void drop_recorded_strays() {
    std::erase_if(strays_, [&](const ListedPack& pack) {
      return handle_.known([&](Index& index) { return index.has_pack(pack.name); });
    });
  }

  /// Returns false if another sweep has come between.
  bool mark(Marks& marks, std::uint64_t after) {
    const auto unreadable =
        marks.add(handle_.known([&](Index& index) { return index.versions_after(after); }));
    if (unreadable.empty()) return true;
    if (handle_.refresh().last_sweep != start_.last_sweep) return false;
    for (const VersionInfo& info : unreadable) {
      if (!options_.drop_damaged) {
        throw CorruptFileError(fmt::format(
            "{} is damaged, so which chunks it needs is unknown. Restore the store's packs from a "
            "backup, remove that version, or run `firkin store gc --drop-damaged`.",
            title_of(info)));
      }
      change_.removed.push_back({info.name, info.version});
    }
    return true;
  }

  /// Keeps the packs that versions since the marking have come to need.
  bool spare_what_is_new(const Head& head) {
    if (head.last_sweep != start_.last_sweep) return false;
    Marks late(handle_);
    if (!mark(late, std::exchange(marked_up_to_, head.at.position))) return false;
    for (const auto& [place, placed] : late.copies()) {
      if (repacking_.moved.contains(place)) continue;
      if (placed.salvaged && !change_.forgotten.empty()) return false;
      repacking_.emptied.erase(placed.pack);
    }
    drop_recorded_strays();
    return true;
  }

  std::vector<ListedPack> name_doomed() {
    std::vector<ListedPack> doomed = strays_;
    change_.retired.clear();
    change_.barred.clear();
    for (const ListedPack& stray : strays_) change_.barred.push_back(stray.name);
    for (const Pack& pack : packs_) {
      if (!repacking_.emptied.contains(pack.name)) continue;
      // A salvaged pack may belong to a put that has yet to commit.
      (pack.salvaged ? change_.barred : change_.retired).push_back(pack.name);
      doomed.push_back({pack.name, pack.size});
    }
    return doomed;
  }

  bool commit(bool forced) {
    Storage& storage = handle_.storage();
    for (Contention contention;; contention.lost(change_.at.position)) {
      const Head head = handle_.refresh();
      if (!spare_what_is_new(head)) {
        discard(storage, change_.packs);
        return false;
      }
      const std::vector<ListedPack> doomed = name_doomed();
      if (doomed.empty() && change_.removed.empty() && change_.forgotten.empty() && !forced) {
        discard(storage, change_.packs);
        return true;
      }
      change_.at = {head.at.position + 1, random_token()};
      const Appended appended = append(storage, change_);
      if (appended == Appended::No) continue;
      // If it did go in, the next try finds the doomed packs as strays.
      if (appended == Appended::Unsure) return false;
      remove(doomed);
      return true;
    }
  }

  void remove(const std::vector<ListedPack>& doomed) {
    std::vector<std::string> keys;
    for (const ListedPack& pack : doomed) {
      keys.push_back(pack_key(pack.name));
      report_.bytes_removed += pack.size;
    }
    if (!keys.empty()) handle_.storage().remove(keys);
    report_.packs_removed += doomed.size();
    report_.packs_written += change_.packs.size();
    for (const Pack& pack : change_.packs) report_.bytes_written += pack.size;
  }

  StoreHandle& handle_;
  const GcOptions& options_;
  GcReport& report_;
  Head start_;
  std::uint64_t marked_up_to_ = 0;
  std::vector<ListedPack> strays_;
  std::vector<Pack> packs_;
  Repacking repacking_;
  Change change_;
};

void sweep(StoreHandle& handle, const GcOptions& options, GcReport& report, bool repacks,
           bool forced) {
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (Sweep(handle, options, report).run(repacks, forced)) return;
  }
  throw Error("other runs of gc keep getting in first. Run gc less often.");
}

/// A short log is quicker to read than to fold, unless all that can be freed is to be.
bool is_fold_due(StoreHandle& handle, bool thorough) {
  constexpr std::uint64_t kLongLog = 48;
  const std::uint64_t records = unfolded_records(handle.storage(), handle.refresh().at.position);
  if (thorough || records < kLongLog) return thorough && records > 0;
  return handle.known([&](Index& index) { return index.list({.limit = records}).size(); }) <
         records / 2;
}

}  // namespace

GcReport collect(const std::shared_ptr<StoreHandle>& handle, const GcOptions& options) {
  Storage& storage = handle->storage();
  const bool doubtful = options.thorough || options.drop_damaged;
  // A cached index may know of records that the store itself has lost.
  const auto view = doubtful ? handle->independent() : handle;
  // Damaged records and snapshots are trimmed only once the log has moved past them.
  const bool forced = options.thorough && !flaws_in_log(storage).empty();
  GcReport report;
  storage.tidy();
  try {
    sweep(*view, options, report, true, forced);
  } catch (const IoError& error) {
    if (!is_disk_full(error)) throw;
    // Whole packs can be freed with no room to spare, which may make room for the rest.
    sweep(*view, options, report, false, false);
    sweep(*view, options, report, true, forced);
  }
  if (options.thorough) mend_marker(storage);
  if (is_fold_due(*view, doubtful)) {
    // An index that is left behind by a fold has to be rebuilt.
    if (doubtful) handle->refresh();
    (doubtful ? view : handle->independent())->current([&](Index& index) {
      if (index.lost().empty()) fold_log(storage, index);
    });
  }
  return report;
}

}  // namespace firkin::stores
