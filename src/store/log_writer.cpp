#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "store/log.h"
#include "store/log_objects.h"

namespace firkin::stores {
namespace {

/// Whoever commits a multiple of this may write a snapshot, so that one writer does and not all.
constexpr std::uint64_t kSnapshotStep = 256;
/// A snapshot copies the one before, which may cost each record since up to this many bytes.
constexpr std::uint64_t kBytesPerRecord = 8192;

/// Deletes what lies below the floor. All of `snapshots` must be durable, as those are that were
/// listed before the last of them was committed.
void trim(Storage& storage, std::vector<ListedSnapshot> snapshots) {
  std::ranges::sort(snapshots, std::greater(), &ListedSnapshot::key);
  const std::uint64_t floor = floor_of(snapshots);
  std::vector<std::string> keys;
  for (const std::uint64_t position : list_records(storage)) {
    if (position < floor) keys.push_back(record_key(position));
  }
  for (const ListedSnapshot& snapshot : snapshots) {
    if (snapshot.position < floor) keys.push_back(snapshot.key);
  }
  if (!keys.empty()) storage.remove(keys);
}

/// Adds the records up to `last` to the newest snapshot. Any damage leaves the log as it is.
void extend_snapshot(Storage& storage, std::vector<ListedSnapshot> listed, std::uint64_t last) {
  std::optional<LogSnapshot> snapshot =
      listed.empty() ? LogSnapshot() : LogSnapshot::read(storage, listed[0]);
  if (!snapshot) return;
  const std::uint64_t base = snapshot->position();
  while (snapshot->position() < last) {
    const std::uint64_t first = snapshot->position() + 1;
    std::vector<std::string> keys;
    for (std::uint64_t position = first; position <= last && keys.size() < kSnapshotStep;)
      keys.push_back(record_key(position++));
    const auto records = storage.read(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto change = parse_record(storage, records.at(i).value_or(""), first + i).change;
      if (!change) return;
      snapshot->add(*change);
    }
  }
  if (floor_of(list_snapshots(storage)) > base) return;
  listed.push_back(snapshot->write(storage));
  trim(storage, std::move(listed));
}

bool is_snapshot_due(const std::vector<ListedSnapshot>& listed, std::uint64_t position) {
  if (position % kSnapshotStep != 0) return false;
  if (listed.empty()) return true;
  const std::uint64_t gap = std::max(kSnapshotStep / 2, listed[0].size / kBytesPerRecord);
  return position >= listed[0].position + gap;
}

}  // namespace

Appended append(Storage& storage, const Change& change) {
  const std::uint64_t position = change.at.position;
  const std::string key = record_key(position);
  const std::string record = encode_record(change);
  if (!create_object(storage, key, record)) {
    // It may be this very record, from a first try whose reply was lost.
    const auto found = read_object(storage, key);
    if (found != record) {
      const bool trimmed = floor_of(list_snapshots(storage)) > position;
      return trimmed ? Appended::Unsure : Appended::No;
    }
  }
  // A position below the floor may have been free only because its record was deleted.
  std::vector<ListedSnapshot> listed = list_snapshots(storage);
  if (floor_of(listed) > position) return Appended::Unsure;
  if (is_snapshot_due(listed, position)) {
    try {
      extend_snapshot(storage, std::move(listed), position);
    } catch (const IoError&) {
      return Appended::Yes;  // The change is in, and a later writer will try again.
    }
  }
  return Appended::Yes;
}

void Contention::lost(std::uint64_t position) {
  constexpr unsigned kMostStuck = 8;
  stuck_ = std::exchange(last_position_, position) == position ? stuck_ + 1 : 0;
  if (stuck_ == kMostStuck) {
    throw CorruptFileError(fmt::format(
        "{} can be neither created nor read. Move whatever has that name out of the store.",
        record_key(position)));
  }
  const std::uint64_t longest = std::uint64_t{100} << std::min(++losses_, 8U);
  std::this_thread::sleep_for(std::chrono::microseconds(random_token() % longest));
}

std::uint64_t unfolded_records(Storage& storage, std::uint64_t head) {
  return head - std::min(head, floor_of(list_snapshots(storage)));
}

void fold_log(Storage& storage, Index& index) {
  LogSnapshot snapshot;
  index.fold([&](const Change& change) { snapshot.add(change); });
  std::vector<ListedSnapshot> listed = list_snapshots(storage);
  // Two copies raise the floor to here, and each is the other's spare.
  for (int copy = 0; copy < 2; ++copy) listed.push_back(snapshot.write(storage));
  trim(storage, std::move(listed));
}

}  // namespace firkin::stores
