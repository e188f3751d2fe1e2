#include "models/boosters/ubjson.h"

#include <algorithm>
#include <limits>

#include "models/boosters/common.h"

namespace firkin {
namespace {

// XGBoost nests 9 deep.
constexpr int kMaxNesting = 16;

/// The size of a number of the type that `marker` names, or 0 if it names none.
std::size_t width_of(char marker) {
  switch (marker) {
    case 'i':
    case 'U':
      return 1;
    case 'I':
      return 2;
    case 'l':
    case 'd':
      return 4;
    case 'L':
    case 'D':
      return 8;
    default:
      return 0;
  }
}

}  // namespace

class UbjsonParser {
 public:
  UbjsonParser(std::span<const std::byte> bytes, std::vector<UbjsonValue>& values)
      : bytes_(bytes),
        values_(values),
        // A value can take one byte there and 48 here. A real model averages over 30 for each.
        most_values_(std::min<std::size_t>(1024 + bytes.size() / 8,
                                           std::numeric_limits<std::uint32_t>::max())) {}

  void parse() {
    // About what trees of the default depth need.
    values_.reserve(bytes_.size() / 100);
    read_value("the booster", 0);
    if (remaining() != 0) fail("has bytes left over");
  }

 private:
  using Kind = UbjsonValue::Kind;

  void read_value(std::string_view key, int nesting) {
    if (nesting > kMaxNesting) fail("nests too deeply");
    if (values_.size() == most_values_) fail("holds too many values for its size");
    const std::size_t index = values_.size();
    UbjsonValue& value = values_.emplace_back();
    const std::size_t start = offset_;
    value.key_ = key;
    value.marker_ = next();
    if (value.marker_ == 'S') {
      value.kind_ = Kind::kString;
      value.bytes_ = as_bytes(read_string());
    } else if (value.marker_ == '[' && skip('$')) {
      read_numbers(value);
    } else if (value.marker_ == '[' || value.marker_ == '{') {
      const bool is_array = value.marker_ == '[';
      const std::size_t size = is_array ? read_items(key, nesting) : read_members(nesting);
      // Reading its children may have moved `value`.
      UbjsonValue& parent = values_[index];
      parent.kind_ = is_array ? Kind::kArray : Kind::kObject;
      parent.size_ = size;
      parent.bytes_ = bytes_.subspan(start, offset_ - start);
      parent.descendants_ = static_cast<std::uint32_t>(values_.size() - index - 1);
    } else {
      read_scalar(value);
      value.bytes_ = bytes_.subspan(start, offset_ - start);
    }
  }

  void read_scalar(UbjsonValue& value) {
    switch (value.marker_) {
      case 'Z':
        return;
      case 'T':
      case 'F':
        value.kind_ = Kind::kBoolean;
        return;
      case 'd':
        value.kind_ = Kind::kReal;
        break;
      case 'i':
      case 'I':
      case 'l':
      case 'L':
        value.kind_ = Kind::kInteger;
        break;
      default:
        fail("holds an unknown kind of value");
    }
    take(width_of(value.marker_));
  }

  void read_numbers(UbjsonValue& value) {
    value.kind_ = Kind::kNumbers;
    value.marker_ = next();
    const std::size_t width = width_of(value.marker_);
    if (width == 0) fail("holds an unknown kind of array");
    value.size_ = read_count();
    value.bytes_ = take(value.size_ * width);
  }

  std::size_t read_items(std::string_view key, int nesting) {
    const std::size_t size = read_count();
    for (std::size_t item = 0; item < size; ++item) read_value(key, nesting + 1);
    return size;
  }

  std::size_t read_members(int nesting) {
    std::size_t size = 0;
    for (std::string_view previous; !skip('}'); ++size) {
      const std::string_view key = read_string();
      if (size > 0 && key <= previous) fail("repeats a key, or has keys out of order");
      read_value(key, nesting + 1);
      previous = key;
    }
    return size;
  }

  std::string_view read_string() {
    const std::size_t length = read_length();
    // XGBoost steps over a string by the low 32 bits of its length.
    if (length > std::numeric_limits<std::uint32_t>::max()) fail("holds a string of over 4 GiB");
    return as_text(take(length));
  }

  std::size_t read_count() {
    if (!skip('#')) fail("holds an array with no count");
    return read_length();
  }

  std::size_t read_length() {
    if (!skip('L')) fail("holds a length that is not a 64-bit integer");
    const std::uint64_t length = BigEndianSpan<std::uint64_t>(take(8))[0];
    if (length > remaining()) fail("holds a length that runs past its end");
    return length;
  }

  bool skip(char marker) {
    if (remaining() == 0 || bytes_[offset_] != static_cast<std::byte>(marker)) return false;
    ++offset_;
    return true;
  }

  char next() { return static_cast<char>(take(1)[0]); }

  std::span<const std::byte> take(std::size_t count) {
    if (count > remaining()) fail("ends too early");
    offset_ += count;
    return bytes_.subspan(offset_ - count, count);
  }

  std::size_t remaining() const { return bytes_.size() - offset_; }

  [[noreturn]] void fail(const char* what) const {
    invalid("the booster {}, at byte {} of {}", what, offset_, bytes_.size());
  }

  std::span<const std::byte> bytes_;
  std::vector<UbjsonValue>& values_;
  std::size_t most_values_;
  std::size_t offset_ = 0;
};

UbjsonDocument::UbjsonDocument(std::span<const std::byte> bytes) {
  UbjsonParser(bytes, values_).parse();
}

std::int64_t UbjsonValue::integer() const {
  const auto payload = expect(Kind::kInteger).bytes_.subspan(1);
  if (marker_ == 'i') return BigEndianSpan<std::int8_t>(payload)[0];
  if (marker_ == 'I') return BigEndianSpan<std::int16_t>(payload)[0];
  if (marker_ == 'l') return BigEndianSpan<std::int32_t>(payload)[0];
  return BigEndianSpan<std::int64_t>(payload)[0];
}

float UbjsonValue::real() const {
  return BigEndianSpan<float>(expect(Kind::kReal).bytes_.subspan(1))[0];
}

std::string_view UbjsonValue::string() const { return as_text(expect(Kind::kString).bytes_); }

std::int32_t UbjsonValue::count() const {
  const std::string_view text = string();
  const auto value = parse_number<std::int32_t>(text);
  if (!value || text.front() == '-') {
    invalid("{} is {}, which is not a count", excerpt(key_), excerpt(text));
  }
  return *value;
}

const UbjsonValue* UbjsonValue::find(std::string_view key) const {
  for (const UbjsonValue& member : members()) {
    if (same_name(member.key_, key)) return &member;
  }
  return nullptr;
}

const UbjsonValue& UbjsonValue::at(std::string_view key) const {
  const UbjsonValue* member = find(key);
  if (member == nullptr) invalid("{} lacks {}", excerpt(key_), excerpt(key));
  return *member;
}

const UbjsonValue& UbjsonValue::only(std::initializer_list<std::string_view> known) const {
  // Keys ascend, and so do most lists of them. Then the search need never turn back.
  const auto* next = known.begin();
  for (const UbjsonValue& member : members()) {
    while (next != known.end() && !same_name(member.key_, *next)) ++next;
    if (next == known.end() && !is_among(member.key_, known)) {
      unchecked("{} holds {}, which firkin does not know", excerpt(key_), excerpt(member.key_));
    }
  }
  return *this;
}

const UbjsonValue& UbjsonValue::expect(Kind kind) const {
  if (kind_ != kind) wrong_kind();
  return *this;
}

void UbjsonValue::wrong_kind() const { invalid("{} holds the wrong kind of value", excerpt(key_)); }

}  // namespace firkin
