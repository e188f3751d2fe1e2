#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <ctime>
#include <filesystem>

#include "firkin/storage.h"
#include "format/sink.h"
#include "graph/descriptor.h"

namespace firkin {
namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, 3> kFolders{"log", "packs", "snapshots"};

bool means_absent(int error) { return error == ENOENT || error == ENOTDIR; }

class FileUpload final : public Upload {
 public:
  explicit FileUpload(const std::string& path) : sink_(create_new_file(path)) {}

  void write(std::span<const std::byte> bytes) override { sink_->write(bytes); }

  bool commit() override {
    try {
      sink_->commit();
      return true;
    } catch (const IoError& error) {
      if (error.code() != std::errc::file_exists) throw;
      return false;
    }
  }

 private:
  std::unique_ptr<Sink> sink_;
};

/// An object that is open for reading. Anything but a regular file counts as absent.
class OpenObject {
 public:
  explicit OpenObject(std::string path) : path_(std::move(path)) {
    // Opening a pipe would otherwise wait for ever.
    Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file && means_absent(errno)) return;
    if (!file) throw IoError(errno, path_);
    struct stat status{};
    checked_call(path_, [&] { return fstat(file.get(), &status); });
    if (!S_ISREG(status.st_mode)) return;
    file_ = std::move(file);
    size_ = static_cast<std::uint64_t>(status.st_size);
  }

  bool exists() const { return static_cast<bool>(file_); }
  std::uint64_t size() const { return size_; }

  std::size_t read(std::uint64_t offset, std::span<std::byte> out) const {
    std::size_t filled = 0;
    while (filled < out.size() && offset + filled < size_) {
      const auto count = checked_call(path_, [&] {
        return pread(file_.get(), out.data() + filled, out.size() - filled,
                     static_cast<off_t>(offset + filled));
      });
      if (count == 0) break;
      filled += static_cast<std::size_t>(count);
    }
    return filled;
  }

 private:
  std::string path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

template <class Visit>
void for_each_file(const std::string& path, Visit visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder && means_absent(errno)) return;
  if (!folder) throw IoError(errno, path);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) break;
    struct stat status{};
    if (fstatat(dirfd(folder.get()), entry->d_name, &status, 0) != 0) {
      if (errno != ENOENT) throw IoError(errno, path + "/" + entry->d_name);
      // It was there when the folder was read, and a listing is of that one instant.
      status.st_mode = S_IFREG;
    }
    if (S_ISREG(status.st_mode)) visit(std::string(entry->d_name), status);
  }
  if (errno != 0) throw IoError(errno, path);
}

class FolderStorage final : public Storage {
 public:
  explicit FolderStorage(const std::string& path) {
    if (path.empty()) throw IoError(ENOENT, path);
    if (path.find('\0') != std::string::npos) throw IoError(EINVAL, path);
    root_ = fs::absolute(path);
    while (root_.size() > 1 && root_.back() == '/') root_.pop_back();
  }

  std::string location() const override { return root_; }
  bool is_remote() const override { return false; }

  std::vector<std::optional<std::string>> read(const std::vector<std::string>& keys) override {
    std::vector<std::optional<std::string>> contents(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const OpenObject object(path_of(keys[i]));
      if (!object.exists()) continue;
      std::string& content = contents[i].emplace(object.size(), '\0');
      content.resize(object.read(0, std::as_writable_bytes(std::span(content))));
    }
    return contents;
  }

  std::vector<std::size_t> read_ranges(const std::vector<Range>& ranges) override {
    std::vector<std::size_t> counts;
    counts.reserve(ranges.size());
    for (const Range& range : ranges)
      counts.push_back(OpenObject(path_of(range.key)).read(range.offset, range.out));
    return counts;
  }

  std::unique_ptr<Upload> create(const std::string& key) override {
    const fs::path path = path_of(key);
    if (!prepared_ || access(path.parent_path().c_str(), F_OK) != 0) prepare();
    return std::make_unique<FileUpload>(path);
  }

  std::vector<Entry> list(const std::string& folder) override {
    std::vector<Entry> entries;
    for_each_file(path_of(folder), [&](std::string name, const struct stat& status) {
      entries.push_back({std::move(name), static_cast<std::uint64_t>(status.st_size)});
    });
    return entries;
  }

  void remove(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) {
      const std::string path = path_of(key);
      if (unlink(path.c_str()) != 0 && !means_absent(errno)) throw IoError(errno, path);
    }
  }

  /// Only a file system with no unnamed files has any. If one is in use after all, its put fails.
  void tidy() override {
    constexpr std::time_t kDay = 24 * 60 * 60;
    for (const std::string folder : kFolders) {
      for_each_file(path_of(folder), [&](const std::string& name, const struct stat& status) {
        if (name.starts_with(".firkin-") && name.ends_with(".tmp") &&
            status.st_mtime < std::time(nullptr) - kDay) {
          remove({std::string(folder).append("/").append(name)});
        }
      });
    }
  }

 private:
  std::string path_of(const std::string& key) const { return root_ + "/" + key; }

  /// The folders are synced even if they exist, since whoever made them may not have got that far.
  void prepare() {
    for (const char* folder : kFolders) {
      std::error_code error;
      fs::create_directories(path_of(folder), error);
      if (error) throw IoError(error.value(), root_);
    }
    for (fs::path folder = root_;; folder = folder.parent_path()) {
      const Descriptor opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
      if (opened && fsync(opened.get()) != 0 && (errno == EIO || errno == ENOSPC))
        throw IoError(errno, folder);
      if (!folder.has_relative_path()) break;
    }
    prepared_ = true;
  }

  std::string root_;
  std::atomic<bool> prepared_ = false;
};

}  // namespace

std::shared_ptr<Storage> Storage::folder(const std::string& path) {
  return std::make_shared<FolderStorage>(path);
}

}  // namespace firkin
