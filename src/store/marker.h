#pragma once
#include "firkin/storage.h"

// The object that says that a place is a store, and of which format version.

namespace firkin::stores {

inline constexpr const char* kMarkerKey = "firkin-store";

/// Throws IncompatibleError if a newer firkin made the store.
bool has_sound_marker(Storage& storage);
/// Makes the store if there is none and `create` is set. Otherwise that is a NotFoundError.
void open_store(Storage& storage, bool create);
void mend_marker(Storage& storage);

}  // namespace firkin::stores
