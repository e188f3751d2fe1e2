#include "store/log_objects.h"

#include "format/container.h"
#include "store/pack.h"

namespace firkin::stores {
namespace {

using SpareSize = std::uint32_t;

std::string block_of(const Change& change) {
  ByteWriter out;
  write_change(out, change);
  return encode_block(as_text(out.bytes()));
}

std::optional<Change> change_in(ByteReader& outer, std::uint64_t position) {
  try {
    const std::string content = read_block(outer);
    ByteReader in(as_bytes(content), "a record");
    Change change = read_change(in);
    in.expect_end();
    if (change.at.position == position) return change;
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

/// Gives a spare's packs their copies. A pack that is gone has been retired since, and has none.
bool fill_from_tables(Storage& storage, std::vector<Pack>& packs) {
  for (Pack& pack : packs) {
    const ListedPack listed{pack.name, pack.size};
    const auto tables = read_pack_tables(storage, {&listed, 1});
    const std::optional<Pack>& table = tables.at(0);
    std::byte first{};
    if (!table && storage.read_ranges({{pack_key(pack.name), 0, {&first, 1}}}).at(0) != 0)
      return false;
    if (table) pack.copies = table->copies;
  }
  return true;
}

}  // namespace

std::string encode_record(const Change& change) {
  // Other versions come to depend on a record's packs, but not on its long metadata.
  constexpr std::size_t kCheapToRepeat = 640;
  const std::string first = block_of(change);
  const bool repeated =
      !change.packs.empty() || change.versions.empty() || first.size() <= kCheapToRepeat;
  Change brief = change;
  for (Pack& pack : brief.packs) pack.copies.clear();
  const std::string spare = repeated ? block_of(brief) : "";
  ByteWriter out;
  out.put(as_bytes(first));
  out.put(as_bytes(spare));
  out.fixed(static_cast<SpareSize>(spare.size()));
  return out.release();
}

ParsedRecord parse_record(Storage& storage, std::string_view bytes, std::uint64_t position) {
  ByteReader front(as_bytes(bytes), "a record");
  std::optional<Change> first = change_in(front, position);
  if (bytes.size() < sizeof(SpareSize)) return {};
  const std::size_t end = bytes.size() - sizeof(SpareSize);
  const std::size_t spare_size = load<SpareSize>(&as_bytes(bytes)[end]);
  std::optional<Change> spare;
  if (spare_size != 0 && spare_size <= end) {
    ByteReader back(as_bytes(bytes.substr(end - spare_size, spare_size)), "a record");
    spare = change_in(back, position);
  }
  const bool flawless =
      first && front.remaining() == spare_size + sizeof(SpareSize) && (spare || spare_size == 0);
  if (first) return {std::move(first), flawless};
  return {spare && fill_from_tables(storage, spare->packs) ? std::move(spare) : std::nullopt};
}

std::optional<LogSnapshot> LogSnapshot::read(Storage& storage, const ListedSnapshot& listed) {
  auto bytes = read_object(storage, listed.key);
  if (!bytes || bytes->size() < sizeof(std::uint64_t)) return std::nullopt;
  const std::size_t end = bytes->size() - sizeof(std::uint64_t);
  if (checksum(as_bytes(*bytes).first(end)) != load<std::uint64_t>(&as_bytes(*bytes)[end]))
    return std::nullopt;
  LogSnapshot snapshot;
  snapshot.position_ = listed.position;
  snapshot.blocks_ = *std::move(bytes);
  snapshot.blocks_.resize(end);
  return snapshot;
}

void LogSnapshot::replay(const ChangeVisitor& visit) const {
  Anchor last;
  for (ByteReader blocks(as_bytes(blocks_), "a snapshot"); blocks.remaining() > 0;) {
    const std::string content = read_block(blocks);
    for (ByteReader in(as_bytes(content), "a snapshot"); in.remaining() > 0;) {
      const Change change = read_change(in);
      if (last.position != 0 && change.at != last && change.at.position != last.position + 1)
        throw_malformed("a snapshot is out of order");
      last = change.at;
      visit(change);
    }
  }
  if (last.position != position_) throw_malformed("a snapshot does not end where its name says");
}

void LogSnapshot::add(const Change& change) {
  constexpr std::size_t kBlockSize = 1 << 20;
  write_change(open_block_, change);
  position_ = change.at.position;
  if (open_block_.size() >= kBlockSize) close_block();
}

ListedSnapshot LogSnapshot::write(Storage& storage) {
  close_block();
  ByteWriter end;
  end.fixed(checksum(as_bytes(blocks_)));
  const std::string key = fresh_snapshot_key(position_);
  const auto upload = storage.create(key);
  upload->write(as_bytes(blocks_));
  upload->write(end.bytes());
  upload->commit();
  return {position_, key, blocks_.size() + end.size()};
}

void LogSnapshot::close_block() {
  if (open_block_.size() > 0) blocks_ += encode_block(std::exchange(open_block_, {}).release());
}

std::uint64_t floor_of(const std::vector<ListedSnapshot>& snapshots) {
  return snapshots.size() < 2 ? 0 : snapshots[1].position;
}

}  // namespace firkin::stores
