#pragma once
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace firkin::csv {

/// A file of text as UTF-8, read from front to back. Only what has not been consumed is kept.
class TextStream {
 public:
  /// Gives 0 at the end.
  using Read = std::function<std::size_t(std::span<char>)>;

  /// A byte-order mark overrules `encoding`. With neither, the bytes are taken as they are.
  TextStream(Read read, std::string encoding);

  std::string_view pending() const { return std::string_view(text_).substr(consumed_); }
  void consume(std::size_t size) { consumed_ += size; }
  /// Whether `pending` is all that is left.
  bool is_at_end() const { return is_at_end_ && raw_.empty(); }
  /// Adds to `pending`, by about as much as it has.
  void fill();
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  void read_raw(std::size_t size);
  void decode();

  Read read_;
  std::string encoding_;
  std::shared_ptr<void> decoder_;
  std::string raw_, text_;
  std::size_t consumed_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool is_at_end_ = false;
};

}  // namespace firkin::csv
