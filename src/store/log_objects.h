#pragma once
#include <optional>
#include <string>
#include <vector>

#include "store/index.h"
#include "store/objects.h"

// The two kinds of object that hold the log: a record is one change, and a snapshot all up to one.

namespace firkin::stores {

std::string encode_record(const Change& change);

struct ParsedRecord {
  std::optional<Change> change;  ///< Nothing if no copy of it can be read.
  bool flawless = false;
};
ParsedRecord parse_record(Storage& storage, std::string_view bytes, std::uint64_t position);

class LogSnapshot {
 public:
  /// Of an empty store.
  LogSnapshot() = default;
  /// Nothing if the object is gone or fails its checksum.
  static std::optional<LogSnapshot> read(Storage& storage, const ListedSnapshot& listed);

  std::uint64_t position() const { return position_; }
  /// Throws CorruptFileError if the changes do not lead to the snapshot's position.
  void replay(const ChangeVisitor& visit) const;

  void add(const Change& change);
  /// Stores it under a new key, which it returns.
  ListedSnapshot write(Storage& storage);

 private:
  void close_block();

  std::uint64_t position_ = 0;
  std::string blocks_;
  ByteWriter open_block_;
};

/// Records and snapshots before this position may have been deleted. `snapshots` are newest first.
std::uint64_t floor_of(const std::vector<ListedSnapshot>& snapshots);

}  // namespace firkin::stores
