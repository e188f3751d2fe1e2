#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "store/manifest.h"
#include "store/recipe.h"

namespace firkin::stores {

/// A name and a number, for messages.
std::string title_of(const VersionInfo& info);
std::string whereabouts(const Storage& storage, const VersionInfo& info);

Wanted manifest_wanted(const Version& version);
/// Nothing if the recipe is null or gives other bytes. Throws if what it gives is malformed.
std::optional<Manifest> manifest_from(const Version& version, const RecipePtr& recipe);

/// The chunks of one version, which are numbered across its sections. Threads may share it.
class StoredModel {
 public:
  StoredModel(std::shared_ptr<StoreHandle> handle, Version version, const Limits& limits);

  const Version& version() const { return version_; }
  const Manifest& manifest() const { return manifest_; }
  const std::vector<ChunkRef>& chunks() const { return chunks_; }
  /// The store's location and the version's title.
  std::string place() const { return whereabouts(handle_->storage(), version_.info); }
  bool is_remote() const { return handle_->storage().is_remote(); }
  /// The caller's, with `max_bytes` settled by what the version takes in the store.
  const Limits& limits() const { return limits_; }

  /// Fetches chunks at once. Until the next call, reading them sends no request.
  void prepare(std::span<const std::size_t> numbers) const;
  /// Whether `prepare` may be given more than this many chunks and bytes.
  static bool has_room(std::size_t chunks, std::uint64_t bytes);
  /// Fills `out`, which has the chunk's size, and returns how the chunk was made.
  RecipePtr read(std::size_t number, std::span<std::byte> out) const;

  /// What is left to do for a chunk, in order and on the caller's thread.
  using Finish = std::function<void()>;
  using Work = std::function<Finish(std::size_t number, const Memory& bytes, const Recipe&)>;
  /// Reads chunks on several threads, and calls `work` there for each.
  void read_each(std::span<const std::size_t> numbers, const Execution& execution,
                 const Work& work) const;

 private:
  std::vector<RecipePtr> recipes_for(std::span<const std::size_t> numbers) const;
  std::uint64_t stored_size() const;
  [[noreturn]] void throw_unreadable() const;

  std::shared_ptr<StoreHandle> handle_;
  Version version_;
  Limits limits_;
  Manifest manifest_;
  std::vector<ChunkRef> chunks_;

  mutable std::mutex mutex_;
  mutable std::map<std::size_t, RecipePtr> prepared_;
  mutable std::vector<bool> charged_;
  mutable std::uint64_t work_ = 0;
};

/// The model as a file whose chunks are fetched when they are used.
File open_model(std::shared_ptr<const StoredModel> model, const Execution& execution);

void export_model(const std::shared_ptr<const StoredModel>& model, Sink& sink,
                  Compression compression, const Execution& execution);

}  // namespace firkin::stores
