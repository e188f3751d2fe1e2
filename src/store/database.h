#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "firkin/error.h"

struct sqlite3;
struct sqlite3_stmt;

// A thin layer over SQLite, for a database that is only a cache.

namespace firkin::stores {

class DatabaseError : public Error {
 public:
  DatabaseError(const std::string& why, bool busy)
      : Error("the store's index failed: " + why + "."), busy_(busy) {}
  /// Another process holds the file, which may well be sound.
  bool busy() const { return busy_; }

 private:
  bool busy_;
};

/// Must be held for every use of a Database. `fork` waits for it, so a child never inherits a
/// transaction. Whoever holds it must not call a Storage, which could be waiting for Python.
std::unique_lock<std::mutex> lock_databases();

/// A statement that is being run. Bound text is copied.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
  Rows(Rows&& other) noexcept
      : statement_(std::exchange(other.statement_, nullptr)), bound_(other.bound_) {}
  ~Rows();

  void bind(std::int64_t value);
  void bind(std::uint64_t value) { bind(static_cast<std::int64_t>(value)); }
  void bind(double value);
  void bind(std::string_view bytes);
  void bind(std::span<const std::byte> bytes);

  bool next();
  std::uint64_t number(int column) const;
  /// Valid until `next`.
  std::span<const std::byte> bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
  int bound_ = 0;
};

/// Each page of a file has a checksum, so damage is always a DatabaseError, never a wrong answer.
class Database {
 public:
  /// An empty path is a database in memory.
  explicit Database(const std::string& path);

  void execute(const char* sql);
  /// The row id that the last insertion gave.
  std::uint64_t last_row() const;

  /// The statement is kept, so the same text must not be running already.
  template <class... Values>
  Rows query(const std::string& sql, const Values&... values) {
    Rows rows(prepared(sql));
    (rows.bind(values), ...);
    return rows;
  }

  /// Runs a statement that returns nothing, and says whether it changed a row.
  template <class... Values>
  bool run(const std::string& sql, const Values&... values) {
    query(sql, values...).next();
    return changed();
  }

 private:
  friend class Transaction;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepared(const std::string& sql);
  bool changed() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement> statements_;
};

/// Holds the lock too. It is rolled back unless it is committed.
class Transaction {
 public:
  enum class Mode : std::uint8_t { Read, Write };

  explicit Transaction(Database& database, Mode mode = Mode::Read);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  std::unique_lock<std::mutex> lock_;
  Database& database_;
};

}  // namespace firkin::stores
