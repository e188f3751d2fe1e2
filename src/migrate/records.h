#pragma once
#include <span>

#include "migrate/maker.h"

namespace firkin::migration {

struct RecordField {
  std::string_view name;
  std::string_view code;
  /// What earlier releases called it.
  std::string_view old_name = {};
};

/// A structured array with one dimension, copied into another layout so that it can be edited.
class Records {
 public:
  /// Fields are matched by name, and those that `source` lacks are zero. `layout` must outlive
  /// this. Fields follow each other with no gaps, in a record whose size is a multiple of
  /// `alignment`. A field that is in neither `layout` nor the words of `dropped` is refused.
  Records(const Part& source, std::span<const RecordField> layout, std::size_t alignment = 1,
          std::string_view dropped = {});

  std::int64_t size() const { return size_; }
  bool had(std::size_t field) const { return had_[field]; }
  /// A row that does not exist throws InvalidModel, since rows hold each other's numbers.
  std::int64_t integer(std::int64_t row, std::size_t field) const;
  double number(std::int64_t row, std::size_t field) const;
  void set(std::int64_t row, std::size_t field, std::int64_t value);

  std::span<const std::byte> bytes() const { return memory_.bytes; }
  Part array() const;

 private:
  std::byte* address(std::int64_t row, std::size_t field) const;

  Part source_;
  std::span<const RecordField> layout_;
  std::vector<std::size_t> offsets_;
  std::vector<bool> had_;
  std::size_t width_ = 0;
  std::int64_t size_;
  Memory memory_;
};

}  // namespace firkin::migration
