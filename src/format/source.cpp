#include "format/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "graph/descriptor.h"

namespace firkin {
namespace {

class MemorySource final : public Source {
 public:
  explicit MemorySource(Memory memory) : memory_(std::move(memory)) {}
  std::uint64_t size() const override { return memory_.bytes.size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(memory_.bytes.subspan(offset, out.size()), out.begin());
  }

 private:
  Memory memory_;
};

class FileSource final : public Source {
 public:
  FileSource(Descriptor file, std::uint64_t start, std::uint64_t size, std::string name,
             bool by_path)
      : file_(std::move(file)),
        start_(start),
        size_(size),
        name_(std::move(name)),
        by_path_(by_path) {}

  std::string path() const { return by_path_ ? name_ : ""; }
  std::uint64_t size() const override { return size_; }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const auto count = static_cast<std::size_t>(checked_call(name_, [&] {
        return pread(file_.get(), out.data(), out.size(), static_cast<off_t>(start_ + offset));
      }));
      if (count == 0) {
        throw CorruptFileError(
            "the file became shorter while it was being read. Wait for its writer, then retry.");
      }
      offset += count;
      out = out.subspan(count);
    }
  }

  std::optional<Memory> map() const override {
    // At any other offset the arrays inside would lose their alignment.
    if (start_ != 0) return std::nullopt;
    // PyTorch has no read-only tensors, so a write must be harmless. It copies the page.
    void* pages =
        mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file_.get(), 0);
    if (pages == MAP_FAILED) return std::nullopt;
    const auto unmap = [size = size_](void* start) { munmap(start, size); };
    return Memory{
        {static_cast<std::byte*>(pages), size_}, std::shared_ptr<void>(pages, unmap), true};
  }

 private:
  Descriptor file_;
  std::uint64_t start_;
  std::uint64_t size_;
  std::string name_;
  bool by_path_;
};

Memory read_stream(const Descriptor& file, std::size_t most, const std::string& name) {
  auto bytes = std::make_shared<std::vector<std::byte>>();
  constexpr std::size_t kStep = 1 << 16;
  for (ssize_t count = 1; count > 0 && bytes->size() < most;) {
    const std::size_t filled = bytes->size();
    bytes->resize(filled + kStep);
    count = checked_call(name, [&] { return read(file.get(), bytes->data() + filled, kStep); });
    bytes->resize(filled + static_cast<std::size_t>(count));
  }
  return {*bytes, bytes};
}

std::shared_ptr<Source> adopt(Descriptor file, std::uint64_t offset, const std::string& name,
                              bool by_path) {
  struct stat status{};
  checked_call(name, [&] { return fstat(file.get(), &status); });
  if (!S_ISREG(status.st_mode)) {
    // A device such as /dev/zero has no end, and its start shows that it is not a model.
    const std::size_t most = S_ISCHR(status.st_mode) ? 1 << 16 : SIZE_MAX;
    return Source::from_memory(read_stream(file, most, name));
  }
  const auto size = static_cast<std::uint64_t>(status.st_size);
  return std::make_shared<FileSource>(std::move(file), offset, size - std::min(size, offset), name,
                                      by_path);
}

}  // namespace

std::shared_ptr<Source> Source::open(const std::string& path) {
  const int number = checked_call(path, [&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); });
  return adopt(Descriptor(number), 0, path, true);
}

std::shared_ptr<Source> Source::from_descriptor(int descriptor, std::uint64_t offset,
                                                const std::string& name) {
  const int number = checked_call(name, [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); });
  return adopt(Descriptor(number), offset, name, false);
}

std::string path_of(const Source& source) {
  const auto* file = dynamic_cast<const FileSource*>(&source);
  return file != nullptr ? file->path() : "";
}

std::shared_ptr<Source> Source::from_memory(Memory memory) {
  return std::make_shared<MemorySource>(std::move(memory));
}

}  // namespace firkin
