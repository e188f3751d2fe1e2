#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/byte_io.h"

namespace firkin {

/// Big-endian numbers at any alignment, read in place.
template <class T>
class BigEndianSpan {
 public:
  BigEndianSpan() = default;
  explicit BigEndianSpan(std::span<const std::byte> bytes) : bytes_(bytes) {}

  T operator[](std::size_t index) const {
    const std::byte* from = bytes_.data() + index * sizeof(T);
    if constexpr (sizeof(T) == 1) return load<T>(from);
    if constexpr (sizeof(T) == 2) return std::bit_cast<T>(__builtin_bswap16(load<uint16_t>(from)));
    if constexpr (sizeof(T) == 4) return std::bit_cast<T>(__builtin_bswap32(load<uint32_t>(from)));
    if constexpr (sizeof(T) == 8) return std::bit_cast<T>(__builtin_bswap64(load<uint64_t>(from)));
  }
  std::size_t size() const { return bytes_.size() / sizeof(T); }
  bool empty() const { return bytes_.empty(); }

  /// The elements as they lie in the blob.
  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

/// One value of a UbjsonDocument. Its children follow it in the document's own storage, so it is
/// only ever used by reference. Asking for the wrong kind of value throws InvalidModel.
class UbjsonValue {
 public:
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kInteger,
    kReal,
    kString,
    kNumbers,  // an array with one type marker for all its elements
    kArray,
    kObject
  };

  /// Steps through the items of an array or the members of an object.
  class Iterator {
   public:
    explicit Iterator(const UbjsonValue* value) : value_(value) {}
    const UbjsonValue& operator*() const { return *value_; }
    void operator++() { value_ += value_->descendants_ + 1; }
    bool operator==(const Iterator&) const = default;

   private:
    const UbjsonValue* value_;
  };

  UbjsonValue() = default;
  UbjsonValue(UbjsonValue&&) = default;
  UbjsonValue& operator=(UbjsonValue&&) = default;

  Kind kind() const { return kind_; }
  /// The name of this member, or of the member that holds this item.
  std::string_view key() const { return key_; }
  /// The encoded value. For a string or typed numbers, the contents alone.
  std::span<const std::byte> bytes() const { return bytes_; }
  /// The number of members, items or typed numbers.
  std::size_t size() const { return size_; }

  std::int64_t integer() const;
  float real() const;
  std::string_view string() const;
  /// A string that holds a count below 2^31 in plain digits, which is how XGBoost stores sizes.
  std::int32_t count() const;

  template <class T>
  BigEndianSpan<T> numbers() const {
    if (kind_ != Kind::kNumbers || marker_ != marker_of<T>()) wrong_kind();
    return BigEndianSpan<T>(bytes_);
  }

  /// This value, which must be an array or an object as the name says.
  const UbjsonValue& items() const { return expect(Kind::kArray); }
  const UbjsonValue& members() const { return expect(Kind::kObject); }
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + 1 + descendants_); }

  /// The member called `key`. `find` returns null if there is none, and `at` throws.
  const UbjsonValue* find(std::string_view key) const;
  const UbjsonValue& at(std::string_view key) const;

  /// This object. Throws UncheckedModel if it has a member that `known` lacks, because a newer
  /// library may index with it.
  const UbjsonValue& only(std::initializer_list<std::string_view> known) const;

 private:
  friend class UbjsonParser;

  template <class T>
  static constexpr char marker_of() {
    if constexpr (std::is_same_v<T, float>) return 'd';
    if constexpr (std::is_same_v<T, std::int8_t>) return 'i';
    if constexpr (std::is_same_v<T, std::uint8_t>) return 'U';
    if constexpr (std::is_same_v<T, std::int16_t>) return 'I';
    if constexpr (std::is_same_v<T, std::int32_t>) return 'l';
    if constexpr (std::is_same_v<T, std::int64_t>) return 'L';
  }

  const UbjsonValue& expect(Kind kind) const;
  [[noreturn]] void wrong_kind() const;

  std::string_view key_;
  std::span<const std::byte> bytes_;
  std::size_t size_ = 0;
  std::uint32_t descendants_ = 0;
  Kind kind_ = Kind::kNull;
  char marker_ = 0;
};

/// Universal Binary JSON, in just the form that XGBoost writes: every length has 64 bits, every
/// array is counted, and keys ascend. XGBoost's own parser checks no length, and keeps the first
/// of two equal keys, so any other form could mean one thing here and another there.
///
/// Borrows `bytes`. Throws InvalidModel. Time and memory are linear in the input.
class UbjsonDocument {
 public:
  explicit UbjsonDocument(std::span<const std::byte> bytes);

  const UbjsonValue& root() const { return values_.front(); }

 private:
  std::vector<UbjsonValue> values_;
};

}  // namespace firkin
