#include "format/remote_source.h"

#include <algorithm>
#include <ranges>

#include "format/imported_file.h"
#include "graph/byte_io.h"

namespace firkin {
namespace {

/// Holds the index of most files, and the graph and description of many.
constexpr std::uint64_t kTail = 16 << 10;
/// Unwanted bytes that cost less than another request.
constexpr std::uint64_t kLargestGap = 16 << 10;
constexpr std::uint64_t kLargestRequest = 8 << 20;
/// The most that is fetched at once, and the most that is kept for a second reading.
constexpr std::uint64_t kWindowBytes = 64 << 20;
constexpr std::size_t kWindowRequests = 256;

}  // namespace

std::shared_ptr<Source> RemoteSource::open(std::uint64_t size, Memory first, Fetch fetch) {
  if (first.bytes.size() >= size) return from_memory(std::move(first));
  if (pickle::may_be_pickle(as_text(first.bytes).substr(0, 8)))
    return from_memory(fetch({{0, size}}).front());
  return std::make_shared<RemoteSource>(size, std::move(first), std::move(fetch));
}

RemoteSource::RemoteSource(std::uint64_t size, Memory first, Fetch fetch)
    : size_(size), fetch_(std::move(fetch)), blocks_{{0, std::move(first)}} {
  const std::uint64_t tail = std::min(size, kTail);
  this->fetch({{size - tail, tail}});
}

void RemoteSource::read(std::uint64_t offset, std::span<std::byte> out) const {
  if (out.empty()) return;
  const Range range{offset, out.size()};
  const std::optional<Memory> found = held(range);
  const Memory memory = found ? *found : fetch_({range}).front();
  std::ranges::copy(memory.bytes, out.begin());
}

std::size_t RemoteSource::prepare(std::span<const Range> upcoming) const {
  forget_oldest();
  std::vector<Range> requests;
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  for (const Range& range : upcoming) {
    if (bytes >= kWindowBytes || requests.size() == kWindowRequests) break;
    ++count;
    if (held(range)) continue;
    bytes += range.size;
    const bool joins = !requests.empty() && range.offset >= requests.back().end() &&
                       range.offset - requests.back().end() <= kLargestGap &&
                       requests.back().size < kLargestRequest;
    if (!joins) requests.push_back(range);
    requests.back().size = range.end() - requests.back().offset;
  }
  if (!requests.empty()) fetch(requests);
  return count;
}

std::optional<Memory> RemoteSource::held(Range range) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [offset, memory] : blocks_ | std::views::reverse) {
    if (range.offset >= offset && range.end() <= offset + memory.bytes.size())
      return memory.slice(range.offset - offset, range.size);
  }
  return std::nullopt;
}

void RemoteSource::fetch(const std::vector<Range>& ranges) const {
  std::vector<Memory> fetched = fetch_(ranges);
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < ranges.size(); ++i)
    blocks_.push_back({ranges[i].offset, std::move(fetched[i])});
}

void RemoteSource::forget_oldest() const {
  // Freed once the lock is released, since their owner may need a lock of its own.
  std::vector<Block> forgotten;
  const std::scoped_lock lock(mutex_);
  std::uint64_t bytes = 0;
  for (const Block& block : blocks_) bytes += block.memory.bytes.size();
  while (bytes > kWindowBytes || blocks_.size() > kWindowRequests) {
    bytes -= blocks_.front().memory.bytes.size();
    forgotten.push_back(std::move(blocks_.front()));
    blocks_.pop_front();
  }
}

}  // namespace firkin
