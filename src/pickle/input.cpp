#include "pickle/input.h"

#include <fmt/core.h>

#include <algorithm>

namespace firkin::pickle {
namespace {

constexpr std::size_t kWindow = 64 << 10;
/// A small read of a file costs little more than none, and a large one would take in array data
/// that then has to be copied out again.
constexpr std::size_t kReadAhead = 8 << 10;
/// A smaller array is not worth a read of its own.
constexpr std::size_t kWorthSkipping = 8 << 10;

}  // namespace

bool Input::fill(std::size_t size) {
  const std::size_t held = end_ - next_;
  if (size > capacity_) {
    capacity_ = std::max({size, 2 * capacity_, kWindow});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);  // NOLINT(*-c-arrays)
    std::copy_n(window_.get() + next_, held, larger.get());
    window_ = std::move(larger);
  } else if (next_ != 0) {
    std::memmove(window_.get(), window_.get() + next_, held);
  }
  passed_ += std::exchange(next_, 0);
  for (end_ = held; end_ < size;) {
    const std::size_t wanted = std::min(capacity_ - end_, std::max(size - end_, kReadAhead));
    const std::size_t count =
        stream_->read(std::as_writable_bytes(std::span(window_.get() + end_, wanted)));
    if (count == 0) return false;
    budget_.spend_bytes(count);
    end_ += count;
  }
  return true;
}

std::string_view Input::peek(std::size_t size) {
  if (end_ - next_ < size) fill(size);
  return {window_.get() + next_, end_ - next_};
}

std::string_view Input::line() {
  for (std::size_t searched = 0;;) {
    const std::string_view held = peek(searched + 1);
    if (held.size() == searched) throw_truncated();
    if (const std::size_t end = held.find('\n', searched); end != std::string_view::npos) {
      return take(end + 1).substr(0, end);
    }
    searched = held.size();
  }
}

/// Checks a length that the file gives before anything is allocated for it.
void Input::expect(std::uint64_t size) {
  const std::size_t held = end_ - next_;
  if (size <= held) return;
  if (size - held > stream_->most_left()) throw_truncated();
  budget_.spend_bytes(size - held);
}

Memory Input::take_memory(std::uint64_t size) {
  expect(size);
  Memory memory = Memory::allocate(size);
  const std::size_t held = std::min<std::uint64_t>(size, end_ - next_);
  std::ranges::copy(as_bytes(take(held)), memory.bytes.begin());
  for (auto rest = memory.bytes.subspan(held); !rest.empty();) {
    const std::size_t count = stream_->read(rest);
    if (count == 0) throw_truncated();
    passed_ += count;
    rest = rest.subspan(count);
  }
  return memory;
}

std::shared_ptr<Buffer> Input::take_buffer(std::uint64_t size) {
  const std::size_t held = end_ - next_;
  if (size >= kWorthSkipping && size > held && size - held <= stream_->most_left()) {
    if (auto buffer = stream_->skip(held, size - held)) {
      budget_.spend_bytes(size - held);
      passed_ += size - held;
      next_ = end_;
      return buffer;
    }
  }
  return Buffer::over(take_memory(size));
}

void Input::throw_truncated() const {
  throw TruncatedError(fmt::format(
      "the pickle is truncated: it ends before the value at byte {} does. Its save, copy or "
      "download did not finish; get it again.",
      position()));
}

}  // namespace firkin::pickle
