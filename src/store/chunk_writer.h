#pragma once
#include <map>
#include <set>

#include "store/draft.h"
#include "store/pack.h"

namespace firkin::stores {

/// Writes the chunks of one put that the store lacks into one pack, and notes what it shares.
class ChunkWriter {
 public:
  ChunkWriter(StoreHandle& handle, const PutOptions& options)
      : handle_(handle), options_(options), pack_(handle.storage()) {}

  std::vector<ChunkRef> add(std::span<const ChunkJob> jobs, const Execution& execution);
  /// Nothing if the store had every chunk.
  std::optional<Pack> finish() { return pack_.finish(); }

  /// Whether all that is shared can still be had, by the index as it is now.
  bool still_shares();

 private:
  void accept(Offer offer);
  void note_packs(const Recipe& recipe);

  StoreHandle& handle_;
  const PutOptions& options_;
  PackWriter pack_;
  std::map<ChunkId, unsigned> written_;  ///< The depth of each.
  std::map<ChunkId, Wanted> shared_;
  std::set<PackName> shared_packs_;
};

}  // namespace firkin::stores
