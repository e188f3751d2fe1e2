#pragma once
#include <deque>
#include <mutex>
#include <vector>

#include "format/prefetching.h"

namespace firkin {

/// A file at a URL.
class RemoteSource final : public PrefetchingSource {
 public:
  /// Returns exactly the bytes of each range, all from one state of the file, or throws.
  using Fetch = std::function<std::vector<Memory>(const std::vector<Range>&)>;

  /// `first` is the start of the file. A pickle has no index, so it is fetched whole.
  static std::shared_ptr<Source> open(std::uint64_t size, Memory first, Fetch fetch);

  RemoteSource(std::uint64_t size, Memory first, Fetch fetch);

  std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> out) const override;
  std::size_t prepare(std::span<const Range> upcoming) const override;

 private:
  struct Block {
    std::uint64_t offset;
    Memory memory;
  };

  std::optional<Memory> held(Range range) const;
  void fetch(const std::vector<Range>& ranges) const;
  void forget_oldest() const;

  std::uint64_t size_;
  Fetch fetch_;
  mutable std::mutex mutex_;
  mutable std::deque<Block> blocks_;
};

}  // namespace firkin
