#include "store/objects.h"

#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>
#include <charconv>

namespace firkin::stores {
namespace {

constexpr std::size_t kPositionDigits = 20;
constexpr std::size_t kTokenDigits = 16;

bool is_hex(std::string_view text, std::size_t size) {
  return text.size() == size && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// The position that `name` starts with, or 0.
std::uint64_t position_in(std::string_view name) {
  if (name.size() < kPositionDigits) return 0;
  std::uint64_t position = 0;
  const char* end = name.data() + kPositionDigits;
  const bool whole = std::from_chars(name.data(), end, position).ptr == end;
  return whole && position <= kLargestNumber ? position : 0;
}

}  // namespace

std::uint64_t random_token() {
  std::uint64_t token = 0;
  while (token == 0) {
    if (getentropy(&token, sizeof token) != 0) throw IoError(errno, "getentropy");
  }
  return token;
}

PackName random_pack_name() {
  return std::bit_cast<PackName>(std::array{random_token(), random_token()});
}

std::string pack_key(const PackName& name) { return "packs/" + to_hex(name); }

std::string record_key(std::uint64_t position) { return fmt::format("log/{:020}", position); }

std::string fresh_snapshot_key(std::uint64_t position) {
  return fmt::format("snapshots/{:020}-{:016x}", position, random_token());
}

std::vector<ListedPack> list_packs(Storage& storage) {
  std::vector<ListedPack> packs;
  for (const auto& [name, size] : storage.list("packs")) {
    if (!is_hex(name, 2 * sizeof(PackName))) continue;
    ListedPack& pack = packs.emplace_back(PackName(), size);
    for (std::size_t i = 0; i < pack.name.size(); ++i) {
      std::uint8_t byte = 0;
      std::from_chars(name.data() + 2 * i, name.data() + 2 * i + 2, byte, 16);
      pack.name[i] = std::byte{byte};
    }
  }
  return packs;
}

std::vector<std::uint64_t> list_records(Storage& storage) {
  std::vector<std::uint64_t> positions;
  for (const Storage::Entry& entry : storage.list("log")) {
    const std::uint64_t position = position_in(entry.name);
    if (position != 0 && entry.name.size() == kPositionDigits) positions.push_back(position);
  }
  std::ranges::sort(positions);
  return positions;
}

std::vector<ListedSnapshot> list_snapshots(Storage& storage) {
  std::vector<ListedSnapshot> snapshots;
  for (const auto& [name, size] : storage.list("snapshots")) {
    const std::uint64_t position = position_in(name);
    if (position != 0 && name[kPositionDigits] == '-' &&
        is_hex(std::string_view(name).substr(kPositionDigits + 1), kTokenDigits)) {
      snapshots.push_back({position, "snapshots/" + name, size});
    }
  }
  std::ranges::sort(snapshots, std::greater(), &ListedSnapshot::key);
  return snapshots;
}

std::optional<std::string> read_object(Storage& storage, const std::string& key) {
  return std::move(storage.read({key}).at(0));
}

bool create_object(Storage& storage, const std::string& key, std::string_view content) {
  const auto upload = storage.create(key);
  upload->write(as_bytes(content));
  return upload->commit();
}

}  // namespace firkin::stores
