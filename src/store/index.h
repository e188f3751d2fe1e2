#pragma once
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/database.h"
#include "store/records.h"

namespace firkin::stores {

/// How much of the log an index has taken in.
struct Head {
  Anchor at;
  std::uint64_t last_sweep = 0;  ///< The position of the last record that may have retired packs.
};

using ChangeVisitor = std::function<void(const Change&)>;

/// The state of a store after some record of its log, in SQLite. Threads may share one, and
/// processes its file, so it can move forward between any two calls. Members throw DatabaseError.
class Index {
 public:
  /// An empty path is an index in memory. A file must exist, and may be empty.
  explicit Index(std::string path = "", bool synced = false);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();

  const std::string& path() const { return path_; }
  Head head();

  /// Applies the records that follow `from`, or those of them that it lacks. Returns false if the
  /// index has meanwhile been given another history.
  bool advance(const Anchor& from, std::span<const Change> changes);
  /// Takes in a whole history, which `replay` may be asked for twice. Only what is new is applied
  /// if the index is at some point of it, unless `afresh`. Returns false if the index is no longer
  /// at `from`.
  bool reload(const Anchor& from, bool afresh,
              const std::function<void(const ChangeVisitor&)>& replay);
  /// Gives changes that lead from nothing to this state. No record may be lost and not forgotten.
  void fold(const ChangeVisitor& visit);

  std::optional<Version> find(std::string_view name, std::optional<std::uint64_t> version);
  std::vector<VersionInfo> list(const Query& query);
  std::vector<Version> versions_after(std::uint64_t position);

  /// What the record after `head` must know to add a version of `name` that is in `pack`.
  struct Vacancy {
    Head head;
    std::uint64_t version = 0;
    bool is_barred = false;
  };
  Vacancy vacancy(std::string_view name, const PackName& pack);

  /// The shallowest first, and of those the newest.
  std::vector<Placed> copies(const ChunkId& id);
  /// The chunk and offset of a piece that may have this fingerprint.
  std::optional<std::pair<ChunkId, std::uint64_t>> hinted(std::uint64_t fingerprint);

  /// In the order in which they were added.
  std::vector<Pack> packs();
  bool has_pack(const PackName& name);
  /// Whether it has the pack from a record, as opposed to salvage.
  bool has_recorded_pack(const PackName& name);
  bool is_barred(const PackName& name);
  /// The positions of the records that are lost and not yet forgotten.
  std::vector<std::uint64_t> lost();

 private:
  Head read_head();
  void apply(const Change& change);
  void add_pack(const Pack& pack);
  void drop_pack(const PackName& name);
  void add_version(const Version& version);
  void drop_version(std::uint64_t position);
  void raise_counter(const Counter& counter);

  std::string path_;
  std::optional<Database> database_;
};

/// Binds the two columns that hold a value of the metadata: its type, and a value of that type.
void bind_value(Rows& rows, const Condition::Value& value);

Version version_in(const Rows& rows);
Pack pack_in(const Rows& rows);

}  // namespace firkin::stores
