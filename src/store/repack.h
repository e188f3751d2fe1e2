#pragma once
#include <set>
#include <vector>

#include "store/marks.h"

namespace firkin::stores {

/// New packs, and the old ones that they make needless.
struct Repacking {
  std::vector<Pack> written = {};
  std::set<PackName> emptied = {};
  /// The copies in old packs whose chunks are in the new ones, at the same depth or less.
  std::set<Place> moved = {};
};

/// Finds the packs that hold nothing that is marked.
Repacking unused_packs(const std::vector<Pack>& packs, const Marks& marks);

/// Also moves what is marked out of the packs that are worth it. If it throws, it leaves no pack.
Repacking repack(StoreHandle& handle, const std::vector<Pack>& packs, const Marks& marks,
                 const GcOptions& options);

/// Deletes packs that no record has named.
void discard(Storage& storage, const std::vector<Pack>& packs);

}  // namespace firkin::stores
