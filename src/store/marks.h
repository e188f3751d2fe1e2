#pragma once
#include <map>
#include <set>

#include "store/manifest.h"
#include "store/recipe.h"

namespace firkin::stores {

/// The copies that some versions are made of. Of several copies of a chunk it takes one that it
/// has read and found sound, or else all.
class Marks {
 public:
  explicit Marks(StoreHandle& handle) : handle_(handle) {}

  /// Returns those whose manifests cannot be read.
  std::vector<VersionInfo> add(std::span<const Version> versions);

  const std::map<Place, Placed>& copies() const { return copies_; }
  /// The chunks that are named by a manifest or are one, and how each is made if it can be.
  const std::map<ChunkId, RecipePtr>& named() const { return named_; }
  /// Whether every copy of a chunk was taken, since it or one that needs it cannot be made.
  bool is_in_doubt(const ChunkId& id) const { return kept_in_doubt_.contains(id); }

 private:
  void add_chunk(Wanted wanted);
  void add_every_copy(const ChunkId& id);

  StoreHandle& handle_;
  std::map<Place, Placed> copies_;
  std::map<ChunkId, RecipePtr> named_;
  std::set<ChunkId> kept_in_doubt_;
};

}  // namespace firkin::stores
