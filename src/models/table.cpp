#include "models/table.h"

#include <algorithm>
#include <map>

#include "models/elements.h"

namespace firkin {
namespace {

std::optional<std::int64_t> range_length(const Value& range) {
  const auto bound = [&](std::string_view name) {
    return integer_in(range.graph(), range[name].id());
  };
  const auto start = bound("start");
  const auto stop = bound("stop");
  const auto step = bound("step");
  if (!start || !stop || !step) return std::nullopt;
  if (*step == 0) invalid("the step of {} is 0", range.name());
  if (*step > 0 ? *start >= *stop : *start <= *stop) return 0;
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t length = (distance(*start, *stop) - 1) / distance(*step, 0) + 1;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(length, INT64_MAX));
}

std::optional<std::int64_t> arrow_length(const Value& array) {
  if (adapter_of(array) != "pyarrow.array") return std::nullopt;
  const auto missing = array.find_set("missing");
  return missing ? missing->shape(1)[0] : array["count"].integer();
}

std::optional<std::int64_t> chunked_length(const Value& chunked) {
  std::int64_t total = 0;
  for (const Value& chunk : chunked["chunks"].items()) {
    const auto length = arrow_length(chunk);
    if (!length) return std::nullopt;
    if (*length < 0 || *length > INT64_MAX - total) invalid("a chunk has {} rows", *length);
    total += *length;
  }
  return total;
}

}  // namespace

std::string_view adapter_of(const Value& value) {
  if (value.kind() != Kind::Object) return {};
  const ObjectNode object(value.graph(), value.id());
  return object.how == How::Adapted ? value.graph().text(object.via) : "";
}

std::optional<std::int64_t> row_count(Value values) {
  // The field that is as long as the object itself.
  static const std::map<std::string_view, std::string_view> rows_in{
      {"pandas.arrow", "values"},      {"pandas.arrow_strings", "lengths"},
      {"pandas.categorical", "codes"}, {"pandas.index", "values"},
      {"pandas.intervals", "left"},    {"pandas.masked", "values"},
      {"pandas.periods", "values"},    {"pandas.strings", "values"},
      {"pandas.times", "values"}};
  // An index of intervals of zoned times is the longest honest chain.
  constexpr int kMaxLinks = 8;
  for (int links = 0; links < kMaxLinks; ++links) {
    if (values.is_array()) return values.shape(1)[0];
    const std::string_view adapter = adapter_of(values);
    if (adapter == "pandas.range_index") return range_length(values);
    if (adapter == "pandas.sparse") return values["length"].integer();
    if (adapter == "pandas.multi_index") return values["codes"].item(0).shape(1)[0];
    if (adapter == "pyarrow.chunks") return chunked_length(values);
    const auto field = rows_in.find(adapter);
    if (field == rows_in.end()) return arrow_length(values);
    values = values[field->second];
  }
  invalid("{} is made of itself", values.name());
}

void expect_rows(const Value& values, std::optional<std::int64_t> rows) {
  const auto actual = row_count(values);
  if (actual && rows && *actual != *rows) {
    invalid("{} has {} rows instead of {}", values.name(), *actual, *rows);
  }
}

std::int64_t count_missing(const Value& mask) {
  const std::int64_t size = mask.shape(1)[0];
  const Elements elements(mask);
  const auto flags = elements.as<std::uint8_t>("|b1");
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    // Native code sizes its results by adding these up, or by testing them.
    if (flags[i] > 1) unchecked("{}[{}] is neither true nor false", mask.name(), i);
    count += flags[i];
  }
  return count;
}

void expect_total(const Value& lengths, std::optional<std::int64_t> total) {
  const Integers each(lengths);
  std::int64_t left = total.value_or(INT64_MAX);
  for (std::int64_t i = 0; i < each.size(); ++i) {
    if (each[i] < 0 || each[i] > left) {
      invalid("{}[{}] is {}, where only {} are left", lengths.name(), i, each[i], left);
    }
    left -= each[i];
  }
  if (total && left != 0) invalid("{} leave {} of {} unused", lengths.name(), left, *total);
}

void expect_shallow(const Value& root) {
  constexpr int kMaxDepth = 200;
  constexpr int kMaxParts = 1 << 20;
  if (root.kind() != Kind::Tuple && root.kind() != Kind::Object) return;
  std::vector<std::pair<Value, int>> pending{{root, 0}};
  for (int parts = 0; !pending.empty(); ++parts) {
    const auto [value, depth] = pending.back();
    pending.pop_back();
    if (depth > kMaxDepth || parts > kMaxParts) {
      unchecked("{} is nested too deeply or too often to be hashed or compared", root.name());
    }
    if (adapter_of(value) == "pyarrow.type") pending.emplace_back(value["arguments"], depth + 1);
    if (value.kind() != Kind::Tuple) continue;
    for (const Value& item : value.items()) pending.emplace_back(item, depth + 1);
  }
}

}  // namespace firkin
