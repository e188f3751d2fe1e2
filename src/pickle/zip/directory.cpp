#include "pickle/zip/directory.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "graph/byte_io.h"
#include "graph/text.h"

namespace firkin::pickle {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kEndSize = 22;
constexpr std::size_t kLocatorSize = 20;
constexpr std::size_t kWideEndSize = 56;
constexpr std::size_t kEntrySize = 46;
constexpr std::size_t kLongestComment = UINT16_MAX;

std::string read_text(const Source& source, std::uint64_t offset, std::uint64_t size) {
  std::string text(size, '\0');
  source.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string_view take(std::string_view& rest, std::size_t size) {
  if (size > rest.size()) throw_bad_zip("a record in its directory is cut short");
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

template <class T>
T number_at(std::string_view record, std::size_t offset) {
  return load<T>(as_bytes(record).data() + offset);
}

struct Extent {
  std::uint64_t count;
  std::uint64_t size;
  std::uint64_t begin;
  /// Where the records that end the archive start.
  std::uint64_t end;
};

[[noreturn]] void throw_misplaced() {
  throw_bad_zip(
      "its directory is not where it should be, so bytes were added or lost, or several archives "
      "were written to one file");
}

/// The record at `offset` must reach just to `locator`, which points to it.
Extent read_wide_end(const Source& source, std::uint64_t offset, std::uint64_t locator) {
  constexpr std::uint64_t kUncounted = 12;
  if (locator < kWideEndSize || offset > locator - kWideEndSize) throw_misplaced();
  const std::string record = read_text(source, offset, kWideEndSize);
  if (!record.starts_with("PK\x06\x06") ||
      number_at<std::uint64_t>(record, 4) != locator - offset - kUncounted) {
    throw_misplaced();
  }
  return {number_at<std::uint64_t>(record, 32), number_at<std::uint64_t>(record, 40),
          number_at<std::uint64_t>(record, 48), offset};
}

std::optional<Extent> find_directory(const Source& source) {
  const std::uint64_t start =
      source.size() - std::min(source.size(), kLocatorSize + kEndSize + kLongestComment);
  const std::string held = read_text(source, start, source.size() - start);
  const std::string_view tail = held;
  if (tail.size() < kEndSize) return std::nullopt;
  const std::size_t at = tail.rfind("PK\x05\x06", tail.size() - kEndSize);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view record = tail.substr(at);
  const std::size_t length = kEndSize + number_at<std::uint16_t>(record, 20);
  if (length > record.size()) return std::nullopt;
  if (record.find_first_not_of("\0\n\r \x1a"sv, length) != std::string_view::npos)
    throw_bad_zip("other bytes follow its end");
  if (at >= kLocatorSize && tail.substr(at - kLocatorSize).starts_with("PK\x06\x07")) {
    const std::size_t locator = at - kLocatorSize;
    return read_wide_end(source, number_at<std::uint64_t>(tail, locator + 8), start + locator);
  }
  return Extent{number_at<std::uint16_t>(record, 10), number_at<std::uint32_t>(record, 12),
                number_at<std::uint32_t>(record, 16), start + at};
}

/// A number that does not fit in 32 bits is among the extra fields.
void widen(ZipEntry& entry, std::string_view extra) {
  constexpr std::uint16_t kWideField = 1;
  while (extra.size() >= 4) {
    const std::string_view head = take(extra, 4);
    std::string_view field = take(extra, number_at<std::uint16_t>(head, 2));
    if (number_at<std::uint16_t>(head, 0) != kWideField) continue;
    for (std::uint64_t* number : {&entry.size, &entry.stored_size, &entry.begin}) {
      if (*number == UINT32_MAX) *number = number_at<std::uint64_t>(take(field, 8), 0);
    }
    return;
  }
}

ZipEntry read_entry(std::string_view& rest) {
  const std::string_view head = take(rest, kEntrySize);
  if (!head.starts_with("PK\x01\x02")) throw_bad_zip("its directory holds something else");
  ZipEntry entry{.name = std::string(take(rest, number_at<std::uint16_t>(head, 28))),
                 .flags = number_at<std::uint16_t>(head, 8),
                 .method = number_at<std::uint16_t>(head, 10),
                 .crc = number_at<std::uint32_t>(head, 16),
                 .stored_size = number_at<std::uint32_t>(head, 20),
                 .size = number_at<std::uint32_t>(head, 24),
                 .begin = number_at<std::uint32_t>(head, 42)};
  widen(entry, take(rest, number_at<std::uint16_t>(head, 30)));
  take(rest, number_at<std::uint16_t>(head, 32));
  return entry;
}

void set_ends(ZipDirectory& directory, std::uint64_t end) {
  std::vector<ZipEntry*> entries;
  for (auto& [name, entry] : directory) entries.push_back(&entry);
  std::ranges::sort(entries, std::greater{}, &ZipEntry::begin);
  for (ZipEntry* entry : entries) {
    const std::uint64_t room = end - std::min(end, entry->begin);
    const std::uint64_t header = kZipHeaderSize + entry->name.size();
    if (header > room || entry->stored_size > room - header)
      throw_bad_zip(fmt::format("its member {} overlaps what follows it", quoted(entry->name)));
    entry->end = std::exchange(end, entry->begin);
  }
}

}  // namespace

void throw_bad_zip(std::string_view why) {
  throw CorruptFileError(
      fmt::format("the zip archive is damaged: {}. Copy or download it again, in binary mode, or "
                  "restore it from a backup.",
                  why));
}

std::optional<ZipDirectory> read_zip_directory(const Source& source, Budget& budget) {
  const auto extent = find_directory(source);
  if (!extent) return std::nullopt;
  if (extent->size > extent->end || extent->begin != extent->end - extent->size) throw_misplaced();
  budget.spend_bytes(extent->size);
  const std::string records = read_text(source, extent->begin, extent->size);
  ZipDirectory directory;
  for (std::string_view rest = records; !rest.empty();) {
    budget.spend_values(1);
    ZipEntry entry = read_entry(rest);
    std::string name = entry.name;
    std::ranges::replace(name, '\\', '/');  // As some of Windows' tools write it.
    if (!directory.try_emplace(name, std::move(entry)).second)
      throw_bad_zip(fmt::format("it has two members named {}", quoted(name)));
  }
  if (directory.size() != extent->count)
    throw_bad_zip(fmt::format("it lists {} of its {} members", directory.size(), extent->count));
  set_ends(directory, extent->begin);
  return directory;
}

}  // namespace firkin::pickle
