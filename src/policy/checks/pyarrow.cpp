#include <algorithm>

#include "graph/text.h"
#include "models/elements.h"
#include "models/table.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

/// A missing row takes no room in the file, but Arrow gives it all that its type calls for.
void charge_missing_rows(const Value& type, std::int64_t rows) {
  expect_shallow(type);
  std::vector<std::pair<Value, double>> pending{{type, static_cast<double>(rows)}};
  while (!pending.empty()) {
    const auto [part, count] = pending.back();
    pending.pop_back();
    if (adapter_of(part) != "pyarrow.type") continue;
    const std::string_view name = part.class_name();
    const Value arguments = part["arguments"];
    const auto times = [&, count = count](std::size_t argument) {
      return count * static_cast<double>(arguments.item(argument).integer());
    };
    if (name == "Field") {
      pending.emplace_back(arguments.item(1), count);
    } else if (name == "FixedSizeListType") {
      pending.emplace_back(arguments.item(0), std::clamp(times(1), 0.0, 1e18));
    } else if (name == "StructType") {
      for (const Value& field : arguments.items()) pending.emplace_back(field, count);
    } else {
      const double bytes = name == "FixedSizeBinaryType" ? times(0) : count * 8;
      type.ledger().charge(static_cast<std::uint64_t>(std::clamp(bytes, 0.0, 1e18)));
    }
  }
}

void check_arrow_array(const Value& array) {
  const std::int64_t count = array["count"].integer();
  if (count < 0) invalid("it has {} values", count);
  if (const auto missing = array.find_set("missing")) {
    const std::int64_t present = missing->size() - count_missing(*missing);
    if (present != count) invalid("it has {} values for {} rows that need one", count, present);
    charge_missing_rows(array["type"], missing->size() - present);
  }
  const auto data = array.find_set("data");
  // Arrow validates text and a dictionary's indices only once.
  if (data && data->kind() == Kind::Array) array.ledger().note_checked(data->id());
  if (const auto lengths = array.find_set("lengths")) {
    expect_rows(*lengths, count);
    if (data && array["children"].item_count() > 0) invalid("it has both bytes and children");
    // Arrow's types of string take their data as bytes, whatever its dtype.
    if (data && Elements(*data).dtype().code() != "|u1") invalid("its text is not bytes");
    expect_total(*lengths, row_count(data ? *data : array["children"].item(0)));
  }
}

/// pandas reads "dateutil/" and a path as an order to open that file.
void check_arrow_zone(const Value& type) {
  const Value zone = type["arguments"].item(1);
  if (zone.is_none()) return;
  std::string_view key = zone.text();
  if (key.starts_with("dateutil/")) key.remove_prefix(key.find('/') + 1);
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/:";
  if (key.starts_with('/') || key.starts_with(':') || key.find(":/") != std::string_view::npos ||
      key.find_first_not_of(kAllowed) != std::string_view::npos) {
    unchecked("{} is not the name of a time zone", quoted(zone.text()));
  }
}

}  // namespace

Checks pyarrow_checks() {
  return {{"arrow_array", check_arrow_array},
          {"arrow_type", expect_shallow},
          {"arrow_zone", check_arrow_zone}};
}

}  // namespace firkin
