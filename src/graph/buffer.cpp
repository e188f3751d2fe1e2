#include "firkin/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "graph/pages.h"

namespace firkin {
namespace {

constexpr std::align_val_t kAlignment{64};

Memory fresh_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {{static_cast<std::byte*>(pages), size},
          std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); })};
}

class ExistingBuffer final : public Buffer {
 public:
  explicit ExistingBuffer(Memory memory)
      : Buffer(memory.bytes.size()), memory_(std::move(memory)) {}
  Memory memory() const override { return memory_; }

 private:
  Memory memory_;
};

}  // namespace

Memory Memory::allocate(std::size_t size) {
  if (size >= kHugePage) {
    if (size > SIZE_MAX - kHugePage) throw std::bad_alloc();
    // Faulting in small pages takes longer than reading or decoding into them, and a huge one must
    // be aligned. The addresses that are skipped to align it are never touched, and cost nothing.
    const Memory pages = fresh_pages(size + kHugePage);
    const auto address = reinterpret_cast<std::uintptr_t>(pages.bytes.data());
    Memory memory = pages.slice((0 - address) % kHugePage, size);
#ifdef MADV_HUGEPAGE
    madvise(memory.bytes.data(), size, MADV_HUGEPAGE);
#endif
    return memory;
  }
  void* block = ::operator new(std::max<std::size_t>(size, 1), kAlignment);
  return {{static_cast<std::byte*>(block), size},
          std::shared_ptr<void>(block, [](void* start) { ::operator delete(start, kAlignment); })};
}

Memory Memory::zeroed(std::size_t size) {
  if (size >= kHugePage) return fresh_pages(size);
  Memory memory = allocate(size);
  std::ranges::fill(memory.bytes, std::byte{0});
  return memory;
}

Memory Memory::copy_of(std::span<const std::byte> bytes) {
  Memory memory = allocate(bytes.size());
  std::ranges::copy(bytes, memory.bytes.begin());
  return memory;
}

const Memory& Buffer::stable_memory() const {
  const std::scoped_lock lock(mutex_);
  if (stable_.bytes.data() == nullptr) {
    Memory whole = memory();
    stable_ = whole.mapped ? Memory::copy_of(whole.bytes) : std::move(whole);
  }
  return stable_;
}

void Buffer::read(std::size_t offset, std::span<std::byte> out) const {
  std::ranges::copy(memory().bytes.subspan(offset, out.size()), out.begin());
}

std::shared_ptr<Buffer> Buffer::over(Memory memory) {
  return std::make_shared<ExistingBuffer>(std::move(memory));
}

}  // namespace firkin
