#pragma once
#include <memory>
#include <string>

#include "store/index.h"

namespace firkin::stores {

/// The files in which one machine keeps the index of one store.
///
/// They are never synced, so a file is used only until the machine restarts. A damaged one is not
/// repaired but replaced under a new name, which is safe while other processes have it open.
class IndexCache {
 public:
  /// An empty `folder` means the user's own.
  IndexCache(std::string folder, const std::string& location);

  /// Opens the store's file, or if it has none and `create` is set, a new one. Returns null if
  /// that fails.
  std::shared_ptr<Index> open(bool create) const;
  static void discard(const std::string& path);

 private:
  std::string create_file() const;

  std::string folder_;
  std::string prefix_;
  bool knows_boot_ = false;
};

}  // namespace firkin::stores
