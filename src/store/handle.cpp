#include "store/handle.h"

#include <unistd.h>

#include "store/log.h"
#include "store/objects.h"

namespace firkin {

using stores::Index;

namespace {

/// A shorter log is read in less time than it is worth keeping a file for.
constexpr std::uint64_t kWorthAFile = 64;

}  // namespace

StoreHandle::StoreHandle(std::shared_ptr<Storage> storage, std::optional<stores::IndexCache> cache)
    : storage_(std::move(storage)), cache_(std::move(cache)) {}

std::shared_ptr<StoreHandle> StoreHandle::independent() const {
  return std::make_shared<StoreHandle>(storage_, std::nullopt);
}

stores::Head StoreHandle::refresh() {
  return current([](Index& index) { return index.head(); });
}

stores::Head StoreHandle::known_head() {
  return known([](Index& index) { return index.head(); });
}

void StoreHandle::acquire(std::shared_ptr<Index>& index, bool fresh, int failures) {
  bool may_cache = false;
  {
    const auto lock = stores::lock_databases();
    // SQLite's files must not be used on both sides of a fork.
    if (index_ && (index_->path().empty() || process_ == getpid())) index = index_;
    may_cache = cache_ && !cache_failed_;
  }
  const bool outgrown = index && fresh && may_cache && index->path().empty() &&
                        index->head().at.position >= kWorthAFile;
  if (index && !outgrown) {
    if (fresh) catch_up(*storage_, *index);
    return;
  }
  index = open_index(failures);
  catch_up(*storage_, *index);
  // The old index takes the lock to close, so it must outlive this one's hold on it.
  std::shared_ptr<Index> old;
  const auto lock = stores::lock_databases();
  old = std::exchange(index_, index);
  process_ = getpid();
  cache_failed_ = cache_failed_ || (outgrown && index->path().empty());
}

std::shared_ptr<Index> StoreHandle::open_index(int failures) {
  constexpr int kMostFailures = 2;
  std::shared_ptr<Index> index;
  const bool may_cache = [&] {
    const auto lock = stores::lock_databases();
    cache_failed_ = cache_failed_ || failures >= kMostFailures;
    return cache_ && !cache_failed_;
  }();
  if (may_cache) index = cache_->open(false);
  if (may_cache && !index) {
    const auto snapshots = stores::list_snapshots(*storage_);
    const bool large = (!snapshots.empty() && snapshots[0].position >= kWorthAFile) ||
                       stores::read_object(*storage_, stores::record_key(kWorthAFile));
    if (large) index = cache_->open(true);
  }
  return index ? index : std::make_shared<Index>();
}

void StoreHandle::give_up(const std::shared_ptr<Index>& index, const stores::DatabaseError& error) {
  if (!error.busy()) stores::IndexCache::discard(index->path());
  const auto lock = stores::lock_databases();
  cache_failed_ = cache_failed_ || error.busy();
  if (index_ == index) index_.reset();
}

}  // namespace firkin
