#include "store/database.h"

#include <pthread.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "format/container.h"
#include "graph/byte_io.h"

namespace firkin::stores {
namespace {

constexpr int kPageSize = 4096;
constexpr int kChecksumSize = sizeof(std::uint64_t);
using Page = std::array<std::byte, kPageSize>;

std::mutex databases_mutex;

/// SQLite's usual file access, with a checksum in the last bytes of each page.
class CheckedFiles {
 public:
  static const char* name() {
    static const bool registered = [] {
      usual = sqlite3_vfs_find(nullptr);
      if (usual == nullptr) return false;
      static sqlite3_vfs checked = *usual;
      checked.zName = "firkin-checked";
      checked.xOpen = open;
      return sqlite3_vfs_register(&checked, 0) == SQLITE_OK;
    }();
    if (!registered) throw DatabaseError("SQLite cannot reach files", false);
    return "firkin-checked";
  }

 private:
  static std::uint64_t checksum_of(const Page& page, sqlite3_int64 offset) {
    return checksum(std::span(page).first(kPageSize - kChecksumSize)) +
           static_cast<std::uint64_t>(offset);
  }

  static int open(sqlite3_vfs* /*self*/, const char* path, sqlite3_file* file, int flags,
                  int* granted) {
    const int result = usual->xOpen(usual, path, file, flags, granted);
    if (result != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return result;
    if (plain == nullptr) {
      plain = file->pMethods;
      methods = *plain;
      methods.iVersion = 1;  // Later versions map the file, which would pass the checks by.
      methods.xRead = read;
      methods.xWrite = write;
    }
    if (file->pMethods != plain) return SQLITE_CANTOPEN;
    file->pMethods = &methods;
    return SQLITE_OK;
  }

  static int read(sqlite3_file* file, void* out, int size, sqlite3_int64 offset) {
    // The header is read before any lock is held, and again as part of the first page.
    constexpr int kFileHeader = 100;
    if (offset + size <= kFileHeader) return plain->xRead(file, out, size, offset);
    const sqlite3_int64 start = offset / kPageSize * kPageSize;
    if (offset + size > start + kPageSize) return SQLITE_CORRUPT;
    Page page;
    const int result = plain->xRead(file, page.data(), kPageSize, start);
    if (result != SQLITE_OK) return result == SQLITE_IOERR_SHORT_READ ? SQLITE_CORRUPT : result;
    if (load<std::uint64_t>(&page[kPageSize - kChecksumSize]) != checksum_of(page, start))
      return SQLITE_CORRUPT;
    std::copy_n(page.begin() + (offset - start), size, static_cast<std::byte*>(out));
    return SQLITE_OK;
  }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    if (size != kPageSize || offset % kPageSize != 0) return SQLITE_IOERR_WRITE;
    Page page;
    std::copy_n(static_cast<const std::byte*>(bytes), size, page.begin());
    store(&page[kPageSize - kChecksumSize], checksum_of(page, offset));
    return plain->xWrite(file, page.data(), size, offset);
  }

  static inline sqlite3_vfs* usual = nullptr;
  static inline const sqlite3_io_methods* plain = nullptr;
  static inline sqlite3_io_methods methods{};
};

void expect_ok(int result) {
  if (result != SQLITE_OK) throw DatabaseError(sqlite3_errstr(result), result == SQLITE_BUSY);
}

}  // namespace

std::unique_lock<std::mutex> lock_databases() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const auto unlock = [] { databases_mutex.unlock(); };
    pthread_atfork([] { databases_mutex.lock(); }, unlock, unlock);
  });
  return std::unique_lock(databases_mutex);
}

Rows::~Rows() {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

void Rows::bind(std::int64_t value) { expect_ok(sqlite3_bind_int64(statement_, ++bound_, value)); }

void Rows::bind(double value) { expect_ok(sqlite3_bind_double(statement_, ++bound_, value)); }

void Rows::bind(std::string_view bytes) {
  // A null pointer would bind NULL.
  expect_ok(sqlite3_bind_blob64(statement_, ++bound_, bytes.empty() ? "" : bytes.data(),
                                bytes.size(), SQLITE_TRANSIENT));
}

void Rows::bind(std::span<const std::byte> bytes) { bind(as_text(bytes)); }

bool Rows::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) expect_ok(result);
  return result == SQLITE_ROW;
}

std::uint64_t Rows::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
}

std::span<const std::byte> Rows::bytes(int column) const {
  const auto* start = static_cast<const std::byte*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close) {
  constexpr int kPatienceMilliseconds = 60'000;
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path.empty() ? ":memory:" : path.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                     path.empty() ? nullptr : CheckedFiles::name());
  connection_.reset(opened);
  expect_ok(result);
  execute("PRAGMA temp_store = MEMORY");
  if (path.empty()) return;
  sqlite3_busy_timeout(opened, kPatienceMilliseconds);
  execute("PRAGMA page_size = 4096");
  int reserved = kChecksumSize;
  expect_ok(sqlite3_file_control(opened, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved));
}

void Database::execute(const char* sql) {
  expect_ok(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::prepared(const std::string& sql) {
  if (const auto found = statements_.find(sql); found != statements_.end())
    return found->second.get();
  sqlite3_stmt* statement = nullptr;
  expect_ok(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

std::uint64_t Database::last_row() const {
  return static_cast<std::uint64_t>(sqlite3_last_insert_rowid(connection_.get()));
}

bool Database::changed() const { return sqlite3_changes(connection_.get()) > 0; }

Transaction::Transaction(Database& database, Mode mode)
    : lock_(lock_databases()), database_(database) {
  constexpr std::size_t kMostStatements = 256;
  if (database.statements_.size() > kMostStatements) database.statements_.clear();
  database.run(mode == Mode::Write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0)
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { database_.run("COMMIT"); }

}  // namespace firkin::stores
