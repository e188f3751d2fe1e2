#include "pickle/zip/member.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>

#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin::pickle {
namespace {

constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;
constexpr std::uint16_t kEncrypted = 1;
/// The most that one byte of deflated data can stand for.
constexpr std::uint64_t kBestRatio = 1032;
/// Small enough to be still in cache when its checksum is taken.
constexpr std::size_t kPiece = 256 << 10;
/// What PyTorch's allocator gives. Its kernels may add in another order at another address.
constexpr std::uint64_t kAlignment = 64;

std::uint32_t crc_of(std::span<const std::byte> bytes, std::uint32_t before = 0) {
  return libdeflate_crc32(before, bytes.data(), bytes.size());
}

}  // namespace

ZipMember::ZipMember(std::shared_ptr<Source> source, ZipEntry entry, std::optional<Memory> mapping)
    : Buffer(entry.size),
      source_(std::move(source)),
      entry_(std::move(entry)),
      mapping_(std::move(mapping)) {
  const bool encrypted = (entry_.flags & kEncrypted) != 0;
  if (encrypted || (entry_.method != kStored && !is_deflated())) {
    throw IncompatibleError(fmt::format(
        "the zip archive's member {} is {}, which neither firkin nor torch reads. Unpack the "
        "archive, and zip its folder again with 'zip -r -0'.",
        quoted(entry_.name),
        encrypted ? "encrypted" : fmt::format("compressed by method {}", entry_.method)));
  }
  if (is_deflated() ? size() / kBestRatio > entry_.stored_size : size() != entry_.stored_size)
    fail(fmt::format("cannot hold {} bytes in {}", size(), entry_.stored_size));
}

Memory ZipMember::memory() const {
  const std::scoped_lock lock(mutex_);
  if (!kept_) kept_ = load();
  return *kept_;
}

void ZipMember::read(std::size_t offset, std::span<std::byte> out) const {
  std::unique_lock lock(mutex_);
  const bool in_memory = kept_ || is_deflated();
  lock.unlock();
  if (in_memory) return Buffer::read(offset, out);
  check();
  source_->read(start_ + offset, out);
}

void ZipMember::check() const {
  const std::scoped_lock lock(mutex_);
  if (checked_) return;
  start_ = locate();
  is_deflated() ? static_cast<void>(inflate(start_)) : scan(start_, {});
  checked_ = true;
}

bool ZipMember::is_verified() const {
  const std::scoped_lock lock(mutex_);
  return kept_ || checked_;
}

bool ZipMember::is_deflated() const { return entry_.method == kDeflated; }

/// Only the member's own header says how much padding comes before its bytes.
std::uint64_t ZipMember::locate() const {
  std::string header(kZipHeaderSize + entry_.name.size(), '\0');
  source_->read(entry_.begin, std::as_writable_bytes(std::span(header)));
  const auto number = [&](std::size_t at) {
    return firkin::load<std::uint16_t>(as_bytes(header).data() + at);
  };
  if (!header.starts_with(kZipMagic) || !header.ends_with(entry_.name) ||
      number(8) != entry_.method || number(26) != entry_.name.size()) {
    fail("has a header that disagrees with the directory");
  }
  const std::uint64_t start = entry_.begin + header.size() + number(28);
  if (start + entry_.stored_size > entry_.end) fail("overlaps what follows it");
  return start;
}

Memory ZipMember::load() const {
  const std::uint64_t start = locate();
  if (is_deflated()) return inflate(start);
  if (mapping_ && start % kAlignment == 0) {
    // Not through the mapping, whose pages would then count against the process.
    scan(start, {});
    return mapping_->slice(start, size());
  }
  Memory memory = Memory::allocate(size());
  scan(start, memory.bytes);
  return memory;
}

Memory ZipMember::inflate(std::uint64_t start) const {
  const Memory packed = Memory::allocate(entry_.stored_size);
  source_->read(start, packed.bytes);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decoder(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decoder) throw std::bad_alloc();
  Memory memory = Memory::allocate(size());
  if (libdeflate_deflate_decompress(decoder.get(), packed.bytes.data(), packed.bytes.size(),
                                    memory.bytes.data(), size(), nullptr) != LIBDEFLATE_SUCCESS) {
    fail("cannot be decompressed");
  }
  expect_crc(crc_of(memory.bytes));
  return memory;
}

void ZipMember::scan(std::uint64_t start, std::span<std::byte> whole) const {
  if (whole.empty() && entry_.crc == 0) return;
  const Memory scratch = Memory::allocate(whole.empty() ? std::min(size(), kPiece) : 0);
  std::uint32_t crc = 0;
  for (std::size_t done = 0; done < size(); done += kPiece) {
    const std::size_t count = std::min(kPiece, size() - done);
    const auto piece = whole.empty() ? scratch.bytes.first(count) : whole.subspan(done, count);
    source_->read(start + done, piece);
    crc = crc_of(piece, crc);
  }
  expect_crc(crc);
}

/// torch writes 0 when it has been told not to compute them.
void ZipMember::expect_crc(std::uint32_t found) const {
  if (entry_.crc != 0 && found != entry_.crc) fail("fails its checksum");
}

void ZipMember::fail(std::string_view what) const {
  throw_bad_zip(fmt::format("its member {} {}", quoted(entry_.name), what));
}

}  // namespace firkin::pickle
