#pragma once
#include <memory>
#include <string>
#include <string_view>

#include "firkin/file.h"
#include "graph/byte_io.h"
#include "pickle/budget.h"

namespace firkin::pickle {

/// Bytes that come from front to back.
class Stream {
 public:
  virtual ~Stream() = default;
  /// Fills some of `out`, which is not empty, and returns how much. 0 is the end.
  virtual std::size_t read(std::span<std::byte> out) = 0;
  /// No more than this many bytes are left.
  virtual std::uint64_t most_left() const { return UINT64_MAX; }
  /// Passes over `size` bytes and returns a buffer that starts `behind` bytes before them and
  /// reads them when they are wanted. Null, having done nothing, if it cannot.
  virtual std::shared_ptr<Buffer> skip(std::size_t /*behind*/, std::size_t /*size*/) {
    return nullptr;
  }
};

/// The bytes ended where more must follow.
class TruncatedError : public CorruptFileError {
 public:
  using CorruptFileError::CorruptFileError;
};

/// Reads a stream in the pieces that a pickle is made of. A view lasts until the next call.
/// Reading past the end throws TruncatedError.
class Input {
 public:
  Input(std::unique_ptr<Stream> stream, Budget& budget)
      : stream_(std::move(stream)), budget_(budget) {}

  std::uint64_t position() const { return passed_ + next_; }
  bool at_end() { return next_ == end_ && !fill(1); }

  std::string_view take(std::size_t size) {
    if (end_ - next_ < size && !fill(size)) [[unlikely]] {
      throw_truncated();
    }
    next_ += size;
    return {window_.get() + next_ - size, size};
  }
  template <class T>
  T fixed() {
    return load<T>(as_bytes(take(sizeof(T))).data());
  }
  /// The bytes before the next line feed, which is passed over.
  std::string_view line();
  /// At least `size` of the next bytes, unless the end comes first. They are not passed over.
  std::string_view peek(std::size_t size);
  /// The next bytes in memory of their own, aligned for any dtype.
  Memory take_memory(std::uint64_t size);
  /// Like `take_memory`, but many bytes of a plain file are read only when they are wanted.
  std::shared_ptr<Buffer> take_buffer(std::uint64_t size);

 private:
  bool fill(std::size_t size);
  void expect(std::uint64_t size);
  [[noreturn]] void throw_truncated() const;

  std::unique_ptr<Stream> stream_;
  Budget& budget_;
  std::unique_ptr<char[]> window_;  // NOLINT(modernize-avoid-c-arrays): left uninitialised.
  std::size_t capacity_ = 0;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  std::uint64_t passed_ = 0;  // The bytes before the window.
};

}  // namespace firkin::pickle
