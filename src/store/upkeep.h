#pragma once
#include "store/handle.h"

// As Store::gc and Store::check say.

namespace firkin::stores {

GcReport collect(const std::shared_ptr<StoreHandle>& handle, const GcOptions& options);
CheckReport check(const StoreHandle& handle, const ReadOptions& options);

}  // namespace firkin::stores
