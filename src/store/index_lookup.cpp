#include <algorithm>

#include "store/index.h"

namespace firkin::stores {
namespace {

template <class Array>
Array array_in(const Rows& rows, int column) {
  return ByteReader(rows.bytes(column), "the index").fixed<Array>();
}

}  // namespace

Version version_in(const Rows& rows) {
  ByteReader in(rows.bytes(0), "the index");
  return read_version(in);
}

Pack pack_in(const Rows& rows) {
  ByteReader in(rows.bytes(2), "the index");
  return {array_in<PackName>(rows, 0), rows.number(1), read_copies(in, rows.number(1)),
          rows.number(3) != 0};
}

Head Index::head() {
  const auto lock = lock_databases();
  return read_head();
}

Head Index::read_head() {
  Rows rows = database_->query("SELECT position, token, last_sweep FROM head");
  if (!rows.next()) throw DatabaseError("it is incomplete", false);
  return {{rows.number(0), rows.number(1)}, rows.number(2)};
}

void Index::fold(const ChangeVisitor& visit) {
  const Transaction transaction(*database_);
  Change empty;
  empty.at = read_head().at;
  empty.kind = Change::Kind::Sweep;
  Change change = empty;
  std::size_t items = 0;
  const auto add = [&](const char* sql, const auto& take) {
    constexpr std::size_t kItemsEach = 1024;
    for (Rows rows = database_->query(sql); rows.next();) {
      take(rows);
      if (++items % kItemsEach == 0) visit(std::exchange(change, empty));
    }
  };
  add("SELECT name, size, copies, salvaged FROM packs WHERE NOT salvaged ORDER BY row",
      [&](const Rows& rows) { change.packs.push_back(pack_in(rows)); });
  add("SELECT version FROM versions ORDER BY position",
      [&](const Rows& rows) { change.versions.push_back(version_in(rows)); });
  // A version that remains speaks for its own number.
  add("SELECT name, number, position FROM counters c WHERE NOT EXISTS "
      "(SELECT 1 FROM versions v WHERE v.name = c.name AND v.number = c.number)",
      [&](const Rows& rows) {
        change.counters.push_back(
            {{std::string(as_text(rows.bytes(0))), rows.number(1)}, rows.number(2)});
      });
  add("SELECT name FROM barred",
      [&](const Rows& rows) { change.barred.push_back(array_in<PackName>(rows, 0)); });
  add("SELECT position FROM lost",
      [&](const Rows& rows) { change.forgotten.push_back(rows.number(0)); });
  visit(change);
}

std::optional<Version> Index::find(std::string_view name, std::optional<std::uint64_t> version) {
  const auto lock = lock_databases();
  Rows rows =
      version
          ? database_->query("SELECT version FROM versions WHERE name = ? AND number = ?", name,
                             *version)
          : database_->query(
                "SELECT version FROM versions WHERE name = ? ORDER BY number DESC LIMIT 1", name);
  return rows.next() ? std::optional(version_in(rows)) : std::nullopt;
}

std::vector<Version> Index::versions_after(std::uint64_t position) {
  const auto lock = lock_databases();
  std::vector<Version> versions;
  Rows rows = database_->query("SELECT version FROM versions WHERE position > ? ORDER BY position",
                               position);
  while (rows.next()) versions.push_back(version_in(rows));
  return versions;
}

Index::Vacancy Index::vacancy(std::string_view name, const PackName& pack) {
  const Transaction transaction(*database_);
  Rows counter = database_->query("SELECT number, position FROM counters WHERE name = ?", name);
  const bool known = counter.next();
  // Each record that was lost since may have given this name a number.
  Rows lost = database_->query("SELECT count(*) FROM lost WHERE position > ?",
                               known ? counter.number(1) : 0);
  lost.next();
  return {read_head(), (known ? counter.number(0) : 0) + lost.number(0) + 1,
          database_->query("SELECT 1 FROM barred WHERE name = ?", pack).next()};
}

std::vector<Placed> Index::copies(const ChunkId& id) {
  const auto lock = lock_databases();
  std::vector<Placed> found;
  Rows rows = database_->query(
      "SELECT c.copy, c.start, p.name, p.salvaged FROM copies c CROSS JOIN packs p "
      "WHERE c.prefix = ? AND p.row = c.pack ORDER BY c.pack DESC",
      load<std::uint64_t>(id.data()));
  while (rows.next()) {
    ByteReader in(rows.bytes(0), "the index");
    Placed placed{read_copy(in), array_in<PackName>(rows, 2), rows.number(3) != 0};
    placed.copy.offset = rows.number(1);
    if (placed.copy.id == id) found.push_back(std::move(placed));
  }
  std::ranges::stable_sort(found, {}, [](const Placed& placed) { return placed.copy.depth; });
  return found;
}

std::optional<std::pair<ChunkId, std::uint64_t>> Index::hinted(std::uint64_t fingerprint) {
  const auto lock = lock_databases();
  Rows rows = database_->query(
      "SELECT id, start FROM hints WHERE fingerprint = ? ORDER BY pack DESC LIMIT 1", fingerprint);
  if (!rows.next()) return std::nullopt;
  return std::pair(array_in<ChunkId>(rows, 0), rows.number(1));
}

std::vector<Pack> Index::packs() {
  const auto lock = lock_databases();
  std::vector<Pack> packs;
  Rows rows = database_->query("SELECT name, size, copies, salvaged FROM packs ORDER BY row");
  while (rows.next()) packs.push_back(pack_in(rows));
  return packs;
}

bool Index::has_pack(const PackName& name) {
  const auto lock = lock_databases();
  return database_->query("SELECT 1 FROM packs WHERE name = ?", name).next();
}

bool Index::has_recorded_pack(const PackName& name) {
  const auto lock = lock_databases();
  return database_->query("SELECT 1 FROM packs WHERE name = ? AND NOT salvaged", name).next();
}

bool Index::is_barred(const PackName& name) {
  const auto lock = lock_databases();
  return database_->query("SELECT 1 FROM barred WHERE name = ?", name).next();
}

std::vector<std::uint64_t> Index::lost() {
  const auto lock = lock_databases();
  std::vector<std::uint64_t> positions;
  Rows rows = database_->query("SELECT position FROM lost WHERE NOT forgotten ORDER BY position");
  while (rows.next()) positions.push_back(rows.number(0));
  return positions;
}

}  // namespace firkin::stores
