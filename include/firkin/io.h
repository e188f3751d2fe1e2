#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "firkin/buffer.h"

// All of firkin's access to storage passes through these two interfaces. Failures of the operating
// system are thrown as IoError.

namespace firkin {

/// Bytes that can be read at any offset, from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::uint64_t size() const = 0;
  /// Fills `out`. The range must lie within `size()`.
  virtual void read(std::uint64_t offset, std::span<std::byte> out) const = 0;
  /// The whole source as read-only memory, if it is a file that can be mapped.
  virtual std::optional<Memory> map() const { return std::nullopt; }

  /// Opens a path. A pipe is first read to its end.
  static std::shared_ptr<Source> open(const std::string& path);
  /// Reads an open descriptor, which stays the caller's, from `offset` on.
  static std::shared_ptr<Source> from_descriptor(int descriptor, std::uint64_t offset,
                                                 const std::string& name);
  static std::shared_ptr<Source> from_memory(Memory memory);
};

/// Takes bytes from front to back, always on the thread that began the save.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(std::span<const std::byte> bytes) = 0;
  /// Called once, after the last write of a save that succeeded.
  virtual void commit() {}

  /// Writes a hidden sibling of `path`, which `commit` syncs and renames into place. Until then
  /// `path` is untouched, and destroying the sink removes the sibling. A symbolic link is followed
  /// and an existing file's permissions are kept. A pipe or device is written directly.
  static std::unique_ptr<Sink> create(const std::string& path);
};

/// How long work is run.
struct Execution {
  /// 0 means the FIRKIN_THREADS environment variable, or else the cores that may be used.
  unsigned threads = 0;
  /// Called on the caller's thread between chunks, with the bytes done and in all. It may throw to
  /// stop the work.
  std::function<void(std::uint64_t, std::uint64_t)> progress;
};

}  // namespace firkin
