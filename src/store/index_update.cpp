#include <algorithm>

#include "store/index.h"
#include "store/metadata.h"

// How records change the index. Reading it is in index_lookup.cpp and index_list.cpp.

namespace firkin::stores {
namespace {

// A change to this needs a new name for the files in index_cache.cpp.
constexpr const char* kSchema = R"(
  CREATE TABLE head(position, token, last_sweep);
  INSERT INTO head VALUES (0, 0, 0);
  CREATE TABLE packs(row INTEGER PRIMARY KEY, name UNIQUE, size, copies, salvaged);
  CREATE TABLE copies(prefix, pack INTEGER, start, copy, PRIMARY KEY(prefix, pack, start))
    WITHOUT ROWID;
  CREATE TABLE hints(fingerprint, pack INTEGER, id, start, PRIMARY KEY(fingerprint, pack))
    WITHOUT ROWID;
  CREATE TABLE versions(position INTEGER PRIMARY KEY, name, number, version, UNIQUE(name, number));
  CREATE TABLE fields(position INTEGER, key, type, value, PRIMARY KEY(position, key)) WITHOUT ROWID;
  CREATE INDEX fields_by_value ON fields(key, type, value, position);
  CREATE TABLE counters(name PRIMARY KEY, number, position) WITHOUT ROWID;
  CREATE TABLE barred(name PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE lost(position INTEGER PRIMARY KEY, forgotten);
)";

constexpr const char* kClear = R"(
  DELETE FROM packs; DELETE FROM copies; DELETE FROM hints; DELETE FROM versions;
  DELETE FROM fields; DELETE FROM counters; DELETE FROM barred; DELETE FROM lost;
  UPDATE head SET position = 0, token = 0, last_sweep = 0;
)";

}  // namespace

Index::Index(std::string path, bool synced) : path_(std::move(path)) {
  const auto lock = lock_databases();
  try {
    Database& database = database_.emplace(path_);
    if (!path_.empty()) {
      database.execute(synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
      database.execute("PRAGMA journal_mode = TRUNCATE; PRAGMA cache_size = -32000");
    }
    const auto is_empty = [&] { return !database.query("SELECT 1 FROM sqlite_master").next(); };
    if (!is_empty()) return;
    database.execute("BEGIN IMMEDIATE");
    if (is_empty()) database.execute(kSchema);
    database.execute("COMMIT");
  } catch (...) {
    database_.reset();
    throw;
  }
}

Index::~Index() {
  const auto lock = lock_databases();
  database_.reset();
}

bool Index::advance(const Anchor& from, std::span<const Change> changes) {
  if (changes.empty()) return true;
  Transaction transaction(*database_, Transaction::Mode::Write);
  const Anchor now = read_head().at;
  if (now.position < from.position) return false;
  const std::uint64_t known = now.position - from.position;
  if (known > changes.size()) return true;
  if (now != (known == 0 ? from : changes[known - 1].at)) return false;
  for (const Change& change : changes.subspan(known)) apply(change);
  transaction.commit();
  return true;
}

bool Index::reload(const Anchor& from, bool afresh,
                   const std::function<void(const ChangeVisitor&)>& replay) {
  Transaction transaction(*database_, Transaction::Mode::Write);
  if (read_head().at != from) return false;
  bool reached = from.position == 0;
  if (!afresh) {
    replay([&](const Change& change) {
      if (reached && change.at.position > from.position) apply(change);
      reached = reached || change.at == from;
    });
  }
  if (afresh || !reached) {
    database_->execute(kClear);
    replay([&](const Change& change) { apply(change); });
  }
  transaction.commit();
  return true;
}

void Index::apply(const Change& change) {
  Database& database = *database_;
  for (const Pack& pack : change.packs) add_pack(pack);
  for (const Version& version : change.versions) add_version(version);
  for (const auto& [name, number] : change.removed) {
    std::optional<std::uint64_t> position;
    if (Rows rows = database.query("SELECT position FROM versions WHERE name = ? AND number = ?",
                                   name, number);
        rows.next()) {
      position = rows.number(0);
    }
    if (position) drop_version(*position);
  }
  for (const PackName& name : change.retired) drop_pack(name);
  for (const PackName& name : change.barred) {
    drop_pack(name);
    database.run("INSERT OR IGNORE INTO barred VALUES (?)", name);
  }
  for (const Counter& counter : change.counters) raise_counter(counter);
  for (const std::uint64_t position : change.forgotten) {
    // This index may have read the record while it was sound, but its chunks are going.
    drop_version(position);
    database.run("INSERT OR REPLACE INTO lost VALUES (?, 1)", position);
  }
  const auto [position, token] = change.at;
  if (change.kind == Change::Kind::Lost)
    database.run("INSERT OR REPLACE INTO lost VALUES (?, 0)", position);
  if (change.kind != Change::Kind::Edit) database.run("UPDATE head SET last_sweep = ?", position);
  database.run("UPDATE head SET position = ?, token = ?", position, token);
}

void Index::add_pack(const Pack& pack) {
  Database& database = *database_;
  drop_pack(pack.name);
  ByteWriter table;
  write_copies(table, pack.copies, true);
  database.run("INSERT INTO packs(name, size, copies, salvaged) VALUES (?, ?, ?, ?)", pack.name,
               pack.size, table.bytes(), std::int64_t{pack.salvaged ? 1 : 0});
  const std::uint64_t row = database.last_row();
  for (const Copy& copy : pack.copies) {
    ByteWriter entry;
    write_copy(entry, copy, false);
    database.run("INSERT INTO copies VALUES (?, ?, ?, ?)", load<std::uint64_t>(copy.id.data()), row,
                 copy.offset, entry.bytes());
    for (const Hint& hint : copy.hints) {
      database.run("INSERT OR IGNORE INTO hints VALUES (?, ?, ?, ?)", hint.fingerprint, row,
                   copy.id, hint.offset);
    }
  }
}

void Index::drop_pack(const PackName& name) {
  Database& database = *database_;
  Pack pack;
  std::uint64_t row = 0;
  {
    Rows rows =
        database.query("SELECT name, size, copies, salvaged, row FROM packs WHERE name = ?", name);
    if (!rows.next()) return;
    pack = pack_in(rows);
    row = rows.number(4);
  }
  for (const Copy& copy : pack.copies) {
    database.run("DELETE FROM copies WHERE prefix = ? AND pack = ?",
                 load<std::uint64_t>(copy.id.data()), row);
    for (const Hint& hint : copy.hints)
      database.run("DELETE FROM hints WHERE fingerprint = ? AND pack = ?", hint.fingerprint, row);
  }
  database.run("DELETE FROM packs WHERE row = ?", row);
}

void Index::add_version(const Version& given) {
  Version version = given;
  VersionInfo& info = version.info;
  const auto fields = fields_of(info.metadata);
  if (!fields) info.metadata = "{}";
  ByteWriter entry;
  write_version(entry, version);
  const std::uint64_t position = version.put.position;
  if (!database_->run("INSERT OR IGNORE INTO versions VALUES (?, ?, ?, ?)", position, info.name,
                      info.version, entry.bytes())) {
    return;
  }
  raise_counter({{info.name, info.version}, position});
  if (!fields) return;
  for (const Field& field : *fields) {
    Rows rows =
        database_->query("INSERT OR IGNORE INTO fields VALUES (?, ?, ?, ?)", position, field.key);
    bind_value(rows, field.value);
    rows.next();
  }
}

void Index::drop_version(std::uint64_t position) {
  database_->run("DELETE FROM versions WHERE position = ?", position);
  database_->run("DELETE FROM fields WHERE position = ?", position);
}

void Index::raise_counter(const Counter& counter) {
  database_->run(
      "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT(name) DO UPDATE SET "
      "number = excluded.number, position = excluded.position WHERE excluded.number > number",
      counter.last.name, counter.last.version, counter.position);
}

}  // namespace firkin::stores
