#include "store/index_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "format/container.h"
#include "graph/descriptor.h"
#include "store/objects.h"
#include "system/process.h"

namespace firkin::stores {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStart = "index-";
constexpr std::string_view kEnd = ".sqlite";
constexpr int kSchemaVersion = 1;

std::string user_folder() { return cache_folder().empty() ? "" : cache_folder() / "stores"; }

std::vector<fs::path> files_in(const std::string& folder, std::string_view prefix) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix) && name.ends_with(kEnd)) files.push_back(entry->path());
  }
  return files;
}

/// Another user's file could say anything about the store.
bool is_own(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

}  // namespace

IndexCache::IndexCache(std::string folder, const std::string& location)
    : folder_(folder.empty() ? user_folder() : fs::absolute(std::move(folder)).string()) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  knows_boot_ = !boot.empty();
  const std::string identity = fmt::format("{} {} {}", kSchemaVersion, boot, location);
  prefix_ = fmt::format("{}{:016x}-", kStart, checksum(as_bytes(identity)));
}

std::shared_ptr<Index> IndexCache::open(bool create) const {
  if (folder_.empty()) return nullptr;
  std::string path;
  for (const fs::path& file : files_in(folder_, prefix_)) {
    if (is_own(file) && (path.empty() || file < path)) path = file;
  }
  const bool existed = !path.empty();
  if (!existed && create) path = create_file();
  if (path.empty()) return nullptr;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  try {
    return std::make_shared<Index>(path, !knows_boot_);
  } catch (const DatabaseError& error) {
    if (error.busy()) return nullptr;
    discard(path);
    return existed && !is_own(path) ? open(create) : nullptr;
  }
}

void IndexCache::discard(const std::string& path) {
  // Without its journal, a file that is still there could not undo half a transaction.
  if (unlink(path.c_str()) == 0) unlink((path + "-journal").c_str());
}

std::string IndexCache::create_file() const {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  constexpr std::chrono::days kUnusedFor{7};
  for (const fs::path& file : files_in(folder_, kStart)) {
    if (fs::last_write_time(file, ignored) < fs::file_time_type::clock::now() - kUnusedFor)
      discard(file);
  }
  const std::string path = fmt::format("{}/{}{:016x}{}", folder_, prefix_, random_token(), kEnd);
  // Closing a descriptor drops the process's locks on the file, which another thread may hold.
  const auto lock = lock_databases();
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return file ? path : "";
}

}  // namespace firkin::stores
