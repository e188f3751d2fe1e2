#pragma once
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "store/objects.h"

namespace firkin::stores {

/// Streams copies into a new pack, which exists once it is finished.
class PackWriter {
 public:
  explicit PackWriter(Storage& storage) : storage_(storage) {}

  void add(Copy copy, std::span<const std::byte> stored);
  std::uint64_t size() const { return pack_.size; }
  /// Nothing if nothing was added. The writer can then begin another pack.
  std::optional<Pack> finish();

 private:
  void flush();

  Storage& storage_;
  std::unique_ptr<Upload> upload_;
  std::string gathered_;
  Pack pack_;
};

/// Reads copies' stored bytes, in as few requests as is sensible. Gives nothing for a copy that is
/// gone or fails its checksum.
std::vector<std::optional<Memory>> read_stored(Storage& storage,
                                               std::span<const Placed* const> copies);

/// Calls `visit` with each copy and what `read_stored` gives for it, in order and in bounded
/// memory.
void visit_stored(Storage& storage, std::span<const Placed> copies,
                  const std::function<void(const Placed&, const std::optional<Memory>&)>& visit);

/// The packs that are gone, or whose table is damaged, or a copy that is not among `skipped`.
std::set<PackName> flawed_packs(Storage& storage, std::span<const Pack> packs,
                                const std::set<Place>& skipped);

/// What each pack says that it holds, or nothing where that is damaged or the pack is gone.
std::vector<std::optional<Pack>> read_pack_tables(Storage& storage,
                                                  std::span<const ListedPack> packs);

}  // namespace firkin::stores
