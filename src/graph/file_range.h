#pragma once
#include <algorithm>
#include <mutex>

#include "firkin/buffer.h"
#include "firkin/io.h"

namespace firkin {

/// A range of a file, which is read when it is first wanted.
class FileRange final : public Buffer {
 public:
  FileRange(std::shared_ptr<Source> source, std::uint64_t offset, std::size_t size)
      : Buffer(size), source_(std::move(source)), offset_(offset) {}

  Memory memory() const override {
    const std::scoped_lock lock(mutex_);
    if (kept_.bytes.empty()) {
      Memory memory = Memory::allocate(size());
      if (size() != 0) source_->read(offset_, memory.bytes);
      kept_ = std::move(memory);
    }
    return kept_;
  }

  void read(std::size_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (kept_.bytes.empty()) return source_->read(offset_ + offset, out);
    std::ranges::copy(kept_.bytes.subspan(offset, out.size()), out.begin());
  }

 private:
  std::shared_ptr<Source> source_;
  std::uint64_t offset_;
  mutable std::mutex mutex_;
  mutable Memory kept_;
};

}  // namespace firkin
