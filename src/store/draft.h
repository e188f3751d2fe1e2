#pragma once
#include <optional>
#include <vector>

#include "format/layout.h"
#include "store/manifest.h"
#include "store/recipe.h"

namespace firkin::stores {

/// A chunk that a put is to store.
struct ChunkJob {
  const PlannedSection* section = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  const ChunkEncoder* encoder = nullptr;
  std::optional<ChunkId> predecessor = std::nullopt;
};

struct NewCopy {
  Copy copy;
  Memory stored;
};

/// One way to have a chunk in the store: copies to write, and what they or the version depend on.
struct Offer {
  std::vector<NewCopy> copies = {};
  std::vector<RecipePtr> shared = {};
};

/// Finds the smallest way to store one chunk. It goes in steps, so that what many drafts want from
/// the store can be fetched at once.
class Draft {
 public:
  /// Takes a copy of the bytes, since another thread may be changing them.
  Draft(const ChunkJob& job, const PutOptions& options);

  /// Decides what is `wanted`.
  void look_up(StoreHandle& handle);
  const ChunkRef& ref() const { return ref_; }
  const std::vector<Wanted>& wanted() const { return wanted_; }
  /// `recipes` answer `wanted`.
  Offer choose(std::span<const RecipePtr> recipes) const;

 private:
  /// A tree or a small array.
  struct Piece {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::optional<std::uint64_t> fingerprint = std::nullopt;
    std::optional<std::size_t> source = std::nullopt;  ///< The wanted chunk that may hold it,
    std::uint64_t source_offset = 0;                   ///< and where.
  };

  /// Once the predecessor's chain is full, a new one can begin at the same ancestor.
  enum class Base : std::uint8_t { None, Predecessor, Ancestor };

  bool may_derive() const;
  void want_base(StoreHandle& handle);
  void find_pieces();
  void want_sources(StoreHandle& handle);
  bool takes_difference(std::uint64_t base_size) const;
  std::vector<Hint> hints() const;

  Offer whole() const;
  std::optional<Offer> derived(const RecipePtr& base) const;
  std::optional<Offer> joined(std::span<const RecipePtr> recipes) const;
  NewCopy remainder(const std::vector<std::size_t>& numbers) const;

  const ChunkJob& job_;
  const PutOptions& options_;
  Memory bytes_;
  ChunkRef ref_;
  bool is_known_ = false;
  std::vector<Piece> pieces_;
  /// The chunk itself if it is known. Otherwise sources of pieces, and last any base.
  std::vector<Wanted> wanted_;
  Base base_ = Base::None;
};

/// A copy of `bytes`, whose id this is, that needs nothing.
NewCopy whole_copy(const ChunkId& id, const Memory& bytes, const ChunkEncoder& encoder,
                   Compression compression);
/// Fills in the codec, stored size and checksum of `copy`.
NewCopy with_stored(Copy copy, const EncodedChunk& encoded);

}  // namespace firkin::stores
