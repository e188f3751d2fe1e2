#pragma once
#include <memory>
#include <mutex>
#include <optional>

#include "firkin/buffer.h"
#include "pickle/zip/directory.h"

namespace firkin::pickle {

/// A member of a zip archive, read when it is first wanted. None of its bytes is handed out until
/// all of them have passed their checksum.
class ZipMember final : public Buffer {
 public:
  /// `mapping` is of the whole source, if members that are stored and aligned may be served from
  /// it.
  ZipMember(std::shared_ptr<Source> source, ZipEntry entry, std::optional<Memory> mapping);

  Memory memory() const override;
  void read(std::size_t offset, std::span<std::byte> out) const override;
  /// Verifies the checksum, unless that has been done, and keeps nothing in memory.
  void check() const;
  bool is_verified() const;

 private:
  bool is_deflated() const;
  std::uint64_t locate() const;
  Memory load() const;
  Memory inflate(std::uint64_t start) const;
  /// Reads the stored bytes a piece at a time: into `whole`, unless that is empty.
  void scan(std::uint64_t start, std::span<std::byte> whole) const;
  void expect_crc(std::uint32_t found) const;
  [[noreturn]] void fail(std::string_view what) const;

  std::shared_ptr<Source> source_;
  ZipEntry entry_;
  std::optional<Memory> mapping_;
  mutable std::mutex mutex_;
  mutable std::optional<Memory> kept_;
  mutable bool checked_ = false;
  /// Where its bytes start. It is set once, before `checked_`.
  mutable std::uint64_t start_ = 0;
};

}  // namespace firkin::pickle
