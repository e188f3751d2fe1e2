#pragma once
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "firkin/file.h"
#include "firkin/storage.h"

// Named, versioned models that share their equal parts. docs/store-format.md gives the format.

namespace firkin {

/// There is no such store, name or version.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

struct StoreOptions {
  /// Make the store if there is none. Otherwise that is a NotFoundError.
  bool create = true;
  /// Holds the indexes of all but small stores, which keep theirs in memory. By default it is
  /// firkin/stores in $XDG_CACHE_HOME or ~/.cache. If it cannot be written, memory is used.
  std::string cache_folder = "";
};

struct PutOptions {
  WriteOptions write;
  /// The most differences that may lie between a chunk and one that is stored whole, up to 16.
  /// With 0, a version depends on others only for the parts that are equal.
  unsigned max_chain = 4;
  /// Read back what the store already has, and store it afresh if it is damaged. That also heals
  /// the older versions that share it.
  bool verify_shared = true;
};

struct VersionInfo {
  std::string name;
  std::uint64_t version = 0;  ///< Counts from 1 for each name. A number is never used again.
  std::int64_t created = 0;   ///< Milliseconds since 1970, by the writer's clock.
  std::uint64_t size = 0;     ///< Of the model, uncompressed.
  std::uint64_t added = 0;    ///< The bytes of packs that its put wrote.
  std::string metadata;       ///< A JSON object.
};

/// A test of one value in the metadata. A version that lacks the key fails it, whatever the
/// relation. Values of different types are unequal, and neither is less than the other.
struct Condition {
  enum class Relation : std::uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual };
  using Value = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string>;

  /// Reads text such as `metrics.auc>=0.9` or `owner=ann`. The relations are = == != < <= > >=. The
  /// value is a JSON scalar, or else plain text. Throws std::invalid_argument.
  static Condition parse(std::string_view text);

  std::string key;  ///< Dots lead into nested objects. Lists are not searched.
  Relation relation = Relation::Equal;
  Value value;
};

struct Query {
  std::optional<std::string> name = std::nullopt;
  std::vector<Condition> where = {};  ///< All must hold.
  /// A key of the metadata. In either direction numbers come first, then text, then booleans, and
  /// last the versions that lack it. Ties, and all versions if this is empty, are in the order of
  /// their puts.
  std::string order_by = "";
  bool descending = false;
  std::optional<std::uint64_t> limit = std::nullopt;
};

struct GcOptions {
  /// Free all that is worth freeing. Otherwise only packs that are mostly unused are rewritten, and
  /// chunks that others are differences from are kept, which is cheap enough to follow each put.
  bool thorough = true;
  /// Damage can hide which chunks a version needs, and then gc throws CorruptFileError, in case the
  /// files can be restored. This removes such versions for good instead.
  bool drop_damaged = false;
  /// How long to wait for the put behind a pack that no version mentions yet. A put that takes
  /// longer loses nothing, but has to write its pack again.
  std::chrono::milliseconds patience{2000};
  Execution execution = {};
};

struct GcReport {
  std::uint64_t packs_removed = 0;
  std::uint64_t packs_written = 0;
  std::uint64_t bytes_removed = 0;  ///< Of packs, like `bytes_written`.
  std::uint64_t bytes_written = 0;
};

struct CheckReport {
  struct Damaged {
    std::string name;
    std::uint64_t version = 0;
    std::string reason;
  };

  bool ok() const { return damaged.empty() && problems.empty(); }

  std::uint64_t versions = 0;    ///< How many were checked.
  std::vector<Damaged> damaged;  ///< Those that cannot be read in full.
  /// Damage to the store's own records, as sentences. What a crash leaves behind is not damage.
  std::vector<std::string> problems;
};

/// A handle on a store. Any number of threads, processes and machines may use one store at once,
/// and a handle may be copied and used after a fork. Each call sees all that finished before it.
///
/// A name is any UTF-8 text of 1 to 1,024 bytes; another is a std::invalid_argument. Whoever wrote
/// the store is trusted no more than the author of a file. Members throw what the Storage throws,
/// NotFoundError, CorruptFileError, LimitError or IncompatibleError.
class Store {
 public:
  explicit Store(std::shared_ptr<Storage> storage, StoreOptions options = {});

  /// Stores what `write_file` would write as the next version of `name`. Once this returns, the
  /// version is durable. If it throws, the version is either absent or whole. The graph's buffers
  /// may be read more than once.
  VersionInfo put(std::string_view name, const Graph& graph, std::string_view description,
                  const PutOptions& options = {}) const;

  /// Stores a firkin, pickle, joblib or torch file without running any of it. The members of
  /// `metadata`, a JSON object or nothing, are added to the file's own.
  ///
  /// `options.write.signer` never vouches for anything new here: it signs only a file that it had
  /// signed already. A file that another key signed is kept byte for byte, so that its signature
  /// holds; it shares less, and `metadata` then shows only in `list` and `info`.
  VersionInfo put_file(std::string_view name, const std::shared_ptr<Source>& file,
                       std::string_view metadata = "", const PutOptions& options = {},
                       const Limits& limits = {}) const;

  /// A version, or without a number the newest, as a file whose chunks are fetched when they are
  /// used. It may outlive the handle, and stays readable until the version is removed and
  /// collected. It is never mapped.
  File get(std::string_view name, std::optional<std::uint64_t> version = std::nullopt,
           ReadOptions options = {}) const;

  VersionInfo info(std::string_view name,
                   std::optional<std::uint64_t> version = std::nullopt) const;

  std::vector<VersionInfo> list(const Query& query = {}) const;

  /// How many records of the store's log are damaged, each of which may have held a version that
  /// `list` now lacks. `gc` with `drop_damaged` gives up on them.
  std::size_t lost_records() const;

  /// Writes a version as an ordinary file, with its signature if it has one, and commits the sink.
  void export_file(std::string_view name, std::optional<std::uint64_t> version, Sink& sink,
                   Compression compression = Compression::Auto, ReadOptions options = {}) const;

  /// Removes these versions of `name` in one step, or all of them for std::nullopt, and returns
  /// those that existed. Their space is freed by `gc`.
  std::vector<std::uint64_t> remove(
      std::string_view name, const std::optional<std::vector<std::uint64_t>>& versions) const;

  GcReport gc(const GcOptions& options = {}) const;

  /// Reads every version from the store itself, and holds each chunk to its SHA-256.
  CheckReport check(const ReadOptions& options = {}) const;

  std::string location() const;

 private:
  std::shared_ptr<class StoreHandle> handle_;
};

}  // namespace firkin
