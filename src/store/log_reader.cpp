#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "store/log.h"
#include "store/log_objects.h"
#include "store/pack.h"

namespace firkin::stores {
namespace {

constexpr std::uint64_t kLargestBatch = 256;
constexpr std::uint64_t kMostMissing = 1000;

std::vector<std::optional<std::string>> read_records(Storage& storage, std::uint64_t first,
                                                     std::uint64_t count) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) keys.push_back(record_key(first + i));
  return storage.read(keys);
}

/// The records from `first` to the end of the log, which is known to reach `known_last`.
std::vector<Change> read_onward(Storage& storage, std::uint64_t first, std::uint64_t known_last) {
  std::vector<Change> changes;
  for (std::uint64_t batch = 4;; batch = std::min(4 * batch, kLargestBatch)) {
    const std::uint64_t start = first + changes.size();
    // Two absent records in a row end the log. One alone may have been deleted by accident.
    const std::uint64_t count =
        known_last > start ? std::min(known_last - start + 3, kLargestBatch) : batch;
    auto records = read_records(storage, start, count);
    std::uint64_t present = count;
    while (present > 0 && !records.at(present - 1) && start + present - 1 > known_last) --present;
    for (std::uint64_t i = 0; i < present; ++i) {
      // The reads of one batch are in no order, so it may only have been made after it was tried.
      if (!records[i]) records[i] = read_object(storage, record_key(start + i));
      auto change = parse_record(storage, records[i].value_or(""), start + i).change;
      if (!change) {
        change.emplace().at = {start + i, 0};
        change->kind = Change::Kind::Lost;
      }
      changes.push_back(*std::move(change));
    }
    if (count - present >= 2) return changes;
  }
}

/// Later versions may need the packs that a lost record added, so every pack that nothing accounts
/// for is taken in, by its own table.
void salvage(Storage& storage, std::span<Change> changes, std::set<PackName> known,
             const std::function<bool(const PackName&)>& is_known) {
  const auto lost = std::ranges::find(changes, Change::Kind::Lost, &Change::kind);
  for (const Change& change : changes) {
    for (const Pack& pack : change.packs) known.insert(pack.name);
    known.insert(change.barred.begin(), change.barred.end());
  }
  std::vector<ListedPack> strays = list_packs(storage);
  std::erase_if(strays, [&](const ListedPack& pack) {
    return known.contains(pack.name) || is_known(pack.name);
  });
  for (std::optional<Pack>& pack : read_pack_tables(storage, strays)) {
    if (pack) lost->packs.emplace_back(*std::move(pack)).salvaged = true;
  }
}

bool any_lost(std::span<const Change> changes) {
  return std::ranges::count(changes, Change::Kind::Lost, &Change::kind) > 0;
}

enum class Followed : std::uint8_t { Done, Raced, Astray };

/// Reads on from the record that the index ends with, if that is still part of the log.
Followed follow(Storage& storage, Index& index, const Anchor& from) {
  if (from.position == 0) return Followed::Astray;
  std::vector<Change> changes = read_onward(storage, from.position, 0);
  if (changes.empty() || changes[0].at != from) return Followed::Astray;
  // Only now can it be known that nothing was trimmed from under the reads.
  if (floor_of(list_snapshots(storage)) > from.position) return Followed::Astray;
  const auto fresh = std::span(changes).subspan(1);
  if (any_lost(fresh)) {
    salvage(storage, fresh, {},
            [&](const PackName& name) { return index.has_pack(name) || index.is_barred(name); });
  }
  return index.advance(from, fresh) ? Followed::Done : Followed::Raced;
}

/// Whether a record that the index could not read has since been put back.
bool is_any_restored(Storage& storage, Index& index) {
  return std::ranges::any_of(index.lost(), [&](std::uint64_t position) {
    return parse_record(storage, read_object(storage, record_key(position)).value_or(""), position)
        .change.has_value();
  });
}

/// Reads the newest snapshot that is sound, and the records after it.
bool reload(Storage& storage, Index& index, const Anchor& from, bool afresh) {
  const std::vector<ListedSnapshot> listed = list_snapshots(storage);
  LogSnapshot snapshot;
  for (const ListedSnapshot& each : listed) {
    auto sound = LogSnapshot::read(storage, each);
    if (!sound) continue;
    snapshot = *std::move(sound);
    break;
  }
  const std::uint64_t base = snapshot.position();
  const std::vector<std::uint64_t> records = list_records(storage);
  // A snapshot that is damaged still shows how far the log had come.
  const std::uint64_t last = std::max(
      {base, records.empty() ? 0 : records.back(), listed.empty() ? 0 : listed[0].position});
  const bool bridged = base >= floor_of(listed) && last - base <= records.size() + kMostMissing;
  std::vector<Change> changes;
  if (bridged) changes = read_onward(storage, base + 1, last);

  const std::uint64_t floor = floor_of(list_snapshots(storage));
  if (floor > base && floor != floor_of(listed)) return false;
  if (!bridged) {
    throw CorruptFileError(
        "the store's log is damaged, and so are the snapshots that could replace it. Restore its "
        "folders log and snapshots from a backup.");
  }
  if (any_lost(changes)) {
    std::set<PackName> known;
    snapshot.replay([&](const Change& change) {
      for (const Pack& pack : change.packs) known.insert(pack.name);
      known.insert(change.barred.begin(), change.barred.end());
    });
    salvage(storage, changes, std::move(known), [](const PackName&) { return false; });
  }
  return index.reload(from, afresh, [&](const ChangeVisitor& visit) {
    snapshot.replay(visit);
    std::ranges::for_each(changes, visit);
  });
}

}  // namespace

void catch_up(Storage& storage, Index& index) {
  // Each further round means that someone else has moved the index or trimmed the log.
  constexpr int kMostRounds = 1000;
  for (int round = 0; round < kMostRounds; ++round) {
    const Anchor from = index.head().at;
    const bool restored = is_any_restored(storage, index);
    const Followed followed = restored ? Followed::Astray : follow(storage, index, from);
    if (followed == Followed::Done) return;
    if (followed == Followed::Raced) continue;
    // What it lacks may be in a snapshot by now.
    if (reload(storage, index, from, !index.lost().empty())) return;
  }
  throw Error("the store's log is replaced faster than it can be read. Run gc less often.");
}

std::vector<std::string> flaws_in_log(Storage& storage) {
  std::vector<std::string> flaws;
  const auto note = [&](const std::string& key) {
    flaws.push_back(fmt::format("{} is damaged, but a spare copy serves. gc replaces it.", key));
  };
  const std::vector<ListedSnapshot> snapshots = list_snapshots(storage);
  for (const ListedSnapshot& snapshot : snapshots) {
    if (!LogSnapshot::read(storage, snapshot) && read_object(storage, snapshot.key))
      note(snapshot.key);
  }
  const std::uint64_t covered = snapshots.empty() ? 0 : snapshots[0].position;
  const std::vector<std::uint64_t> positions = list_records(storage);
  for (std::size_t first = 0; first < positions.size(); first += kLargestBatch) {
    std::vector<std::string> keys;
    for (std::size_t i = first; i < std::min(first + kLargestBatch, positions.size()); ++i)
      keys.push_back(record_key(positions[i]));
    const auto records = storage.read(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!records.at(i)) continue;
      const std::uint64_t position = positions[first + i];
      const ParsedRecord parsed = parse_record(storage, *records[i], position);
      if (!parsed.flawless && (parsed.change || position <= covered)) note(keys[i]);
    }
  }
  return flaws;
}

}  // namespace firkin::stores
