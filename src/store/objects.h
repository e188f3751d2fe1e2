#pragma once
#include <optional>
#include <string>
#include <vector>

#include "store/records.h"

// The keys of a store's objects. A listing passes over any name that firkin would not have made.

namespace firkin::stores {

struct ListedPack {
  PackName name{};
  std::uint64_t size = 0;
};

struct ListedSnapshot {
  std::uint64_t position = 0;
  std::string key;
  std::uint64_t size = 0;
};

/// Unpredictable, also after a fork, and never 0.
std::uint64_t random_token();
PackName random_pack_name();

std::string pack_key(const PackName& name);
std::string record_key(std::uint64_t position);
std::string fresh_snapshot_key(std::uint64_t position);

std::vector<ListedPack> list_packs(Storage& storage);
/// In ascending order.
std::vector<std::uint64_t> list_records(Storage& storage);
/// The newest first.
std::vector<ListedSnapshot> list_snapshots(Storage& storage);

std::optional<std::string> read_object(Storage& storage, const std::string& key);
/// Returns false if the key is taken.
bool create_object(Storage& storage, const std::string& key, std::string_view content);

}  // namespace firkin::stores
