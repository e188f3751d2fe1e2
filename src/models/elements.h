#pragma once
#include "graph/byte_io.h"
#include "models/value.h"

namespace firkin {

/// Values of type `T` at a fixed distance from each other, in memory of any alignment.
template <class T>
class Column {
 public:
  Column() = default;
  Column(const std::byte* first, std::int64_t stride) : first_(first), stride_(stride) {}
  T operator[](std::int64_t index) const { return load<T>(first_ + index * stride_); }

 private:
  const std::byte* first_ = nullptr;
  std::int64_t stride_ = 0;
};

/// The contents of an Array, in C order. Making one tells the ledger that they are being checked,
/// so the array that is built holds these very bytes and shares them with nothing.
class Elements {
 public:
  explicit Elements(const Value& array);

  std::int64_t size() const { return size_; }
  const DTypeNode& dtype() const { return dtype_; }
  const std::vector<DTypeNode::Field>& fields() const { return fields_; }
  const std::byte* address(std::int64_t index) const { return first_ + index * stride_; }

  /// The elements, whose dtype must have the type string `code`.
  template <class T>
  Column<T> as(std::string_view code) const {
    if (dtype_.code() != code) source_.unexpected(fmt::format("an array of {}", code));
    return {first_, stride_};
  }

  /// A field of a structured array, which must have the type string `code`.
  template <class T>
  Column<T> field(std::string_view name, std::string_view code) const {
    return {first_ + field_offset(name, code), stride_};
  }

 protected:
  const Value& source() const { return source_; }

 private:
  std::uint64_t field_offset(std::string_view name, std::string_view code) const;

  Value source_;
  DTypeNode dtype_;
  std::vector<DTypeNode::Field> fields_;
  std::int64_t size_ = 0;
  const std::byte* first_ = nullptr;
  std::int64_t stride_ = 0;
  Memory packed_;
};

/// The contents of an array of integers of any width, in C order.
class Integers : public Elements {
 public:
  explicit Integers(const Value& array);

  std::int64_t operator[](std::int64_t index) const {
    const std::byte* at = address(index);
    switch (signed_width_) {
      case -8:
      case 8:
        return load<std::int64_t>(at);
      case -4:
        return load<std::int32_t>(at);
      case 4:
        return load<std::uint32_t>(at);
      case -2:
        return load<std::int16_t>(at);
      case 2:
        return load<std::uint16_t>(at);
      case -1:
        return load<std::int8_t>(at);
      default:
        return load<std::uint8_t>(at);
    }
  }

  /// Throws InvalidModel unless the first `count` elements, or all, are from `low` up to but not
  /// including `end`.
  void expect_within(std::int64_t low, std::int64_t end, std::int64_t count = -1) const;

 private:
  int signed_width_;
};

}  // namespace firkin
