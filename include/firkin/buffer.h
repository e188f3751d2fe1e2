#pragma once
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>

namespace firkin {

/// Bytes together with whatever keeps them alive. Copies share the bytes.
struct Memory {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;
  /// The bytes are a read-only view of a file, which someone else could change.
  bool mapped = false;

  /// Uninitialised memory, aligned to 64 bytes.
  static Memory allocate(std::size_t size);
  /// Like `allocate`, but zeroed. Pages of a large block cost nothing until they are written.
  static Memory zeroed(std::size_t size);
  static Memory copy_of(std::span<const std::byte> bytes);

  Memory slice(std::size_t offset, std::size_t size) const {
    return {bytes.subspan(offset, size), owner, mapped};
  }
};

/// The bulk bytes behind arrays and long strings. They may be produced on demand: decoded from a
/// file, or gathered from a strided array. Every member may be called from several threads.
class Buffer {
 public:
  explicit Buffer(std::size_t size) : size_(size) {}
  virtual ~Buffer() = default;

  std::size_t size() const { return size_; }

  /// All of the bytes, produced on first use and then kept.
  virtual Memory memory() const = 0;

  /// Like `memory`, but a mapping is first copied, so that bytes that were checked cannot change.
  const Memory& stable_memory() const;

  /// Copies the bytes from `offset` on into `out`, if possible without producing the rest.
  virtual void read(std::size_t offset, std::span<std::byte> out) const;

  /// A buffer over bytes that already exist.
  static std::shared_ptr<Buffer> over(Memory memory);

 private:
  std::size_t size_;
  mutable std::mutex mutex_;
  mutable Memory stable_;
};

}  // namespace firkin
