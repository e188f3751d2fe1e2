#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace firkin {

/// An object that is being written. Destroying it before `commit` leaves no trace. It is used only
/// on the thread that began it.
class Upload {
 public:
  virtual ~Upload() = default;

  /// Appends bytes. An object may be far larger than memory.
  virtual void write(std::span<const std::byte> bytes) = 0;

  /// Makes the object appear, whole and durable, unless its key is taken: then it changes nothing
  /// and returns false. Of several commits to one key, on any machines, only one may succeed.
  /// Success also means that what was already in the same folder is durable.
  ///
  /// A request whose reply was lost may simply be sent again. Returning false because the first
  /// try had succeeded is fine, since a store recognises its own bytes. After an exception the
  /// object may exist or not.
  virtual bool commit() = 0;
};

/// Where a Store keeps its bytes: immutable objects under keys, as in a folder or on S3.
///
/// A key is `name` or `folder/name`, made of lower-case letters, digits and hyphens. Users' text is
/// never part of one. Every call sees what all calls that returned before it did, on any machine,
/// so nothing may be cached. Members are called from several threads at once, and never while the
/// store holds a lock that another call into it could need. They retry what is worth retrying and
/// then throw; the store passes any exception on, and never takes one for damage or absence.
class Storage {
 public:
  struct Entry {
    std::string name;  ///< Without the folder.
    std::uint64_t size = 0;
  };

  struct Range {
    std::string key;
    std::uint64_t offset = 0;
    std::span<std::byte> out;  ///< Never empty.
  };

  virtual ~Storage() = default;

  /// An absolute path or a URL, free of secrets. It appears in errors and names the cached index.
  virtual std::string location() const = 0;
  /// Whether requests are slow. Then reads are gathered into batches, and the storage is called
  /// only on threads that called the Store or its files, never on firkin's workers.
  virtual bool is_remote() const { return true; }

  /// Whole objects, in the order of `keys`; nothing for one that does not exist. The requests of
  /// one call may be sent at once.
  virtual std::vector<std::optional<std::string>> read(const std::vector<std::string>& keys) = 0;
  /// Fills each range, and returns how many bytes each got: fewer only if the object ends sooner,
  /// and 0 if there is no such object. The requests of one call may be sent at once.
  virtual std::vector<std::size_t> read_ranges(const std::vector<Range>& ranges) = 0;

  virtual std::unique_ptr<Upload> create(const std::string& key) = 0;

  /// The objects in a folder, in any order; none if there is no such folder. It includes each one
  /// that exists throughout the call. A folder of a few objects is listed as at one instant.
  virtual std::vector<Entry> list(const std::string& folder) = 0;

  /// Removes those of the objects that exist, in any order. A crash may bring them back.
  virtual void remove(const std::vector<std::string>& keys) = 0;

  /// Frees whatever uploads that died long ago have left behind. Called by Store::gc.
  virtual void tidy() {}

  /// A folder of a file system. It and its parents are made by the first write.
  static std::shared_ptr<Storage> folder(const std::string& path);
};

}  // namespace firkin
