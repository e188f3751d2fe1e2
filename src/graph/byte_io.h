#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "firkin/error.h"

namespace firkin {

static_assert(std::endian::native == std::endian::little, "firkin needs a little-endian CPU");
static_assert(sizeof(std::size_t) == 8, "firkin needs a 64-bit platform");

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Reads a `T` from memory of any alignment.
template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}

constexpr std::int64_t unzigzag(std::uint64_t value) {
  return static_cast<std::int64_t>((value >> 1) ^ (0 - (value & 1)));
}

/// Reports bytes that passed their checksum and still break the format's rules.
[[noreturn]] inline void throw_malformed(std::string_view why) {
  throw CorruptFileError("the file is malformed: " + std::string(why) +
                         ". firkin did not write it like this; get a fresh copy from its source.");
}

/// Reads untrusted bytes from front to back. Borrows `bytes`, which must outlive the reader and
/// every span it returns. Reading past the end throws CorruptFileError, naming `subject`.
class ByteReader {
 public:
  ByteReader(std::span<const std::byte> bytes, const char* subject)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), subject_(subject) {}

  std::span<const std::byte> take(std::size_t count) {
    if (count > remaining()) [[unlikely]] {
      fail(" ends too early");
    }
    next_ += count;
    return {next_ - count, count};
  }

  /// A little-endian number of fixed width.
  template <class T>
  T fixed() {
    return load<T>(take(sizeof(T)).data());
  }

  /// An unsigned LEB128 number.
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed<std::uint8_t>();
      if (shift == 63 && byte > 1) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail(" holds a number of more than 64 bits");
  }

  std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }

  void expect_end() const {
    if (remaining() != 0) fail(" has bytes left over");
  }

 private:
  [[noreturn]] void fail(const char* what) const { throw_malformed(std::string(subject_) + what); }

  const std::byte* next_;
  const std::byte* end_;
  const char* subject_;
};

/// Appends to a growing byte string, in the encodings that ByteReader reads.
class ByteWriter {
 public:
  void put(std::span<const std::byte> bytes) { bytes_.append(as_text(bytes)); }

  template <class T>
    requires std::is_arithmetic_v<T>
  void fixed(T value) {
    if constexpr (sizeof(T) == 1) {
      bytes_.push_back(static_cast<char>(value));
    } else {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
  }

  std::size_t size() const { return bytes_.size(); }
  std::span<const std::byte> bytes() const { return as_bytes(bytes_); }
  std::string release() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace firkin
