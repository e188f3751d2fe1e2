#pragma once
#include <string>
#include <vector>

#include "store/index.h"

// The log puts all changes to a store in one order: record N can be created only once, and only by
// a writer who has seen the records before it. docs/store-format.md has the argument.

namespace firkin::stores {

/// Brings `index` up to at least all that was committed before the call.
void catch_up(Storage& storage, Index& index);

enum class Appended : std::uint8_t {
  Yes,
  No,      ///< Another writer took the position.
  Unsure,  ///< The log was trimmed past it meanwhile, so only the state can tell.
};

/// Tries to commit `change` at its position. Now and then a success also writes a snapshot.
Appended append(Storage& storage, const Change& change);

/// Waits a little, and at random, so that writers who lost a race do not collide again. Throws if
/// `position` was also the last one tried, since the log then has something in the way.
class Contention {
 public:
  void lost(std::uint64_t position);

 private:
  std::uint64_t last_position_ = 0;
  unsigned losses_ = 0;
  unsigned stuck_ = 0;
};

/// Replaces the log up to the head of `index`, which was built from the store itself, with
/// snapshots that hold only what remains.
void fold_log(Storage& storage, Index& index);

/// How many records lie above the floor, if the log ends at `head`.
std::uint64_t unfolded_records(Storage& storage, std::uint64_t head);

/// Sentences about the records and snapshots that are damaged but can be done without.
std::vector<std::string> flaws_in_log(Storage& storage);

}  // namespace firkin::stores
