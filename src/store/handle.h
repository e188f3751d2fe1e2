#pragma once
#include <memory>
#include <optional>

#include "store/index_cache.h"

namespace firkin {

/// A storage and an index of it. The index is replaced whenever it fails.
class StoreHandle {
 public:
  /// With no cache, the index is in memory, and so comes from the store alone.
  StoreHandle(std::shared_ptr<Storage> storage, std::optional<stores::IndexCache> cache);

  Storage& storage() const { return *storage_; }
  /// Another handle on the storage, whose index owes nothing to any cache or to this one.
  std::shared_ptr<StoreHandle> independent() const;

  /// Calls `use` with the index as it is. `use` may be called again with another.
  template <class Use>
  auto known(Use use) {
    return with_index(use, false);
  }
  /// Like `known`, but the index first takes in all that has been committed.
  template <class Use>
  auto current(Use use) {
    return with_index(use, true);
  }

  stores::Head refresh();
  stores::Head known_head();

 private:
  template <class Use>
  auto with_index(Use& use, bool fresh) {
    for (int failures = 0;; ++failures) {
      std::shared_ptr<stores::Index> index;
      try {
        acquire(index, fresh, failures);
        return use(*index);
      } catch (const stores::DatabaseError& error) {
        if (!index || index->path().empty()) throw;
        give_up(index, error);
      }
    }
  }

  void acquire(std::shared_ptr<stores::Index>& index, bool fresh, int failures);
  std::shared_ptr<stores::Index> open_index(int failures);
  void give_up(const std::shared_ptr<stores::Index>& index, const stores::DatabaseError& error);

  std::shared_ptr<Storage> storage_;
  std::optional<stores::IndexCache> cache_;
  // These are guarded by lock_databases.
  std::shared_ptr<stores::Index> index_;
  int process_ = 0;
  bool cache_failed_ = false;
};

/// Runs `work`, and puts the store's location in front of the message of any Error.
template <class Work>
auto naming(const std::string& place, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.set_file(place);
    throw;
  }
}

}  // namespace firkin
