#include "format/sink.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "graph/descriptor.h"

namespace firkin {
namespace {

namespace fs = std::filesystem;

class DirectSink : public Sink {
 public:
  explicit DirectSink(std::string name, Descriptor file = Descriptor())
      : name_(std::move(name)), file_(std::move(file)) {}

  void write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      const auto count =
          checked_call(name_, [&] { return ::write(file_.get(), bytes.data(), bytes.size()); });
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
  }

 protected:
  const std::string& name() const { return name_; }
  Descriptor& file() { return file_; }

 private:
  std::string name_;
  Descriptor file_;
};

/// The path that a write to `path` would land on, even if the last link leads nowhere yet.
fs::path follow_links(const std::string& path) {
  fs::path target = path;
  for (int hops = 0; hops < 40; ++hops) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  throw IoError(ELOOP, path);
}

class AtomicSink final : public DirectSink {
 public:
  AtomicSink(const std::string& path, const struct stat* existing, bool replaces = true)
      : DirectSink(path), replaces_(replaces) {
    const fs::path target = replaces ? follow_links(path) : fs::path(path);
    target_ = target.filename();
    if (target_.empty()) throw IoError(path.empty() ? ENOENT : EISDIR, path);
    const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
    // Holding the folder open keeps the save in one place if the working directory changes.
    folder_ = Descriptor(checked_call(path, [&] { return open(folder.c_str(), kFolderFlags); }));

    const mode_t mode = existing != nullptr ? existing->st_mode & 0777 : 0666;
    if (!create_unnamed(mode)) {
      sibling_ = fresh_name();
      file() = Descriptor(checked_call(path, [&] {
        return openat(folder_.get(), sibling_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      mode);
      }));
    }
    if (existing != nullptr) {
      // Only a privileged user may give a file away, and some file systems have no modes.
      if (fchown(file().get(), existing->st_uid, existing->st_gid) != 0) {
        std::ignore = fchown(file().get(), static_cast<uid_t>(-1), existing->st_gid);
      }
      fchmod(file().get(), mode);
    }
  }

  ~AtomicSink() override {
    if (!sibling_.empty()) unlinkat(folder_.get(), sibling_.c_str(), 0);
  }

  void write(std::span<const std::byte> bytes) override {
    DirectSink::write(bytes);
    written_ += static_cast<off_t>(bytes.size());
#ifdef SYNC_FILE_RANGE_WRITE
    // Start the disk early, so that it works while later chunks are encoded.
    if (written_ - flushed_ >= kFlushStep) {
      sync_file_range(file().get(), flushed_, written_ - flushed_, SYNC_FILE_RANGE_WRITE);
      flushed_ = written_;
    }
#endif
  }

  void commit() override {
    sync(file());
    replaces_ ? replace_target() : create_target();
    // A folder that may be written but not read cannot be synced.
    if (const Descriptor folder(openat(folder_.get(), ".", O_RDONLY | O_CLOEXEC)); folder) {
      sync(folder);
    }
  }

 private:
  static constexpr off_t kFlushStep = 8 << 20;
#ifdef O_PATH
  static constexpr int kFolderFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
#else
  static constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
#endif

  void link_unnamed(const std::string& as) {
    checked_call(name(), [&] {
      return linkat(AT_FDCWD, own_link().c_str(), folder_.get(), as.c_str(), AT_SYMLINK_FOLLOW);
    });
  }

  void replace_target() {
    if (sibling_.empty()) {
      const std::string sibling = fresh_name();
      link_unnamed(sibling);
      sibling_ = sibling;
    }
    checked_call(name(), [&] {
      return renameat(folder_.get(), sibling_.c_str(), folder_.get(), target_.c_str());
    });
    sibling_.clear();
  }

  void create_target() {
    if (sibling_.empty()) return link_unnamed(target_);
    checked_call(name(), [&] {
      const int folder = folder_.get();
      const int result = linkat(folder, sibling_.c_str(), folder, target_.c_str(), 0);
#ifdef RENAME_NOREPLACE
      // Some file systems have no hard links.
      if (result < 0 && (errno == EPERM || errno == ENOTSUP || errno == ENOSYS))
        return renameat2(folder, sibling_.c_str(), folder, target_.c_str(), RENAME_NOREPLACE);
#endif
      return result;
    });
  }

  /// A file with no name leaves nothing behind if the process is killed.
  bool create_unnamed([[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
    file() = Descriptor(openat(folder_.get(), ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    if (file() && access(own_link().c_str(), F_OK) == 0) return true;
#endif
    return false;
  }

  std::string own_link() { return fmt::format("/proc/self/fd/{}", file().get()); }

  static std::string fresh_name() {
    std::random_device random;
    return fmt::format(".firkin-{:08x}{:08x}.tmp", random(), random());
  }

  void sync(const Descriptor& what) const {
    checked_call(name(), [&] {
      const bool done_or_unsupported =
          fsync(what.get()) == 0 || errno == EINVAL || errno == ENOTSUP;
      return done_or_unsupported ? 0 : -1;
    });
  }

  bool replaces_;
  Descriptor folder_;
  std::string target_;
  std::string sibling_;
  off_t written_ = 0;
  off_t flushed_ = 0;
};

/// Whether the path names one of the process's open files, which a rename would not reach.
bool names_a_descriptor(const std::string& path) {
  return path == "/dev/stdout" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

}  // namespace

std::unique_ptr<Sink> create_new_file(const std::string& path) {
  return std::make_unique<AtomicSink>(path, nullptr, false);
}

std::unique_ptr<Sink> Sink::create(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::make_unique<AtomicSink>(path, nullptr);
  if (S_ISREG(status.st_mode) && !names_a_descriptor(path)) {
    // A rename would replace a write-protected file, which opening it would not.
    checked_call(path, [&] { return faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS); });
    return std::make_unique<AtomicSink>(path, &status);
  }
  const int number =
      checked_call(path, [&] { return open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC); });
  return std::make_unique<DirectSink>(path, Descriptor(number));
}

}  // namespace firkin
