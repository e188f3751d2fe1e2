#pragma once
#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "store/handle.h"

namespace firkin::stores {

/// One way to make a chunk: a copy, and a recipe for each chunk that the copy needs.
struct Recipe {
  Placed placed;
  std::vector<std::shared_ptr<Recipe>> needs = {};
  std::uint64_t work = 0;  ///< The bytes that following it decodes.
  bool contested = false;  ///< Whether any of these chunks has other copies.
  Memory stored = {};      ///< Once it is fetched, and has passed its checksum.

  const Copy& copy() const { return placed.copy; }
  /// Calls `visit` with this recipe and all below it.
  void for_each(const std::function<void(const Recipe&)>& visit) const;
};
using RecipePtr = std::shared_ptr<Recipe>;

/// What decoding one copy counts as.
constexpr std::uint64_t work_of(std::uint64_t size) { return std::max<std::uint64_t>(size, 4096); }
/// The work that a writer allows for a chunk of this size.
constexpr std::uint64_t usual_work(std::uint64_t size) {
  return 32 * std::max<std::uint64_t>(size, 64 << 10);
}
/// A reader allows more, since it may be led to other copies than the writer was.
constexpr std::uint64_t greatest_work(std::uint64_t size) { return 16 * usual_work(size); }

struct Wanted {
  ChunkId id{};
  std::uint64_t most_work = 0;
  unsigned most_depth = kGreatestDepth;
  /// Otherwise the recipe is only looked up, and cannot be decoded.
  bool read = true;
};

enum class Fetch : std::uint8_t {
  Insist,  ///< Follow chunks to wherever gc has moved them.
  Share,   ///< Use only packs that a new version may depend on, and do not insist.
  Once,    ///< Use any pack, and do not insist.
};

/// A recipe for each chunk, or null if it has no copy that is there and sound.
std::vector<RecipePtr> fetch(StoreHandle& handle, std::span<const Wanted> wanted, Fetch how);

inline RecipePtr fetch_one(StoreHandle& handle, const Wanted& wanted, Fetch how) {
  return fetch(handle, {&wanted, 1}, how)[0];
}

/// Follows a fetched recipe, touching no storage. Fills `out` exactly or throws CorruptFileError.
void decode(const Recipe& recipe, std::span<std::byte> out);
Memory decode(const Recipe& recipe);

/// Nothing unless there is a recipe, and it decodes to bytes that match its id.
std::optional<Memory> decode_verified(const RecipePtr& recipe);

}  // namespace firkin::stores
