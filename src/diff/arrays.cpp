#include "diff/arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "diff/spelling.h"
#include "graph/text.h"
#include "models/elements.h"
#include "models/number_kind.h"

namespace firkin::diffs {
namespace {

/// An array's elements, or one field of its records.
struct Part {
  std::string name, type, spelled;
  std::uint64_t offset, size;
  double (*as_number)(const std::byte*);
};

Part part_of(const Value& array, NodeId id, std::string_view name, std::uint64_t offset,
             std::string_view element) {
  const Graph& graph = array.graph();
  const NumberKind kind(graph, id, element);
  return {std::string(name),
          kind.name,
          spelling({graph, id, array.ledger()}),
          offset,
          DTypeNode(graph, id).item_size(),
          kind.read};
}

std::vector<Part> parts_of(const PlainArray& array) {
  const DTypeNode dtype = ArrayNode(array.value.graph(), array.value.id()).dtype();
  if (!dtype.is_structured()) return {part_of(array.value, dtype.id(), "", 0, array.element)};
  std::vector<Part> parts;
  for (const DTypeNode::Field& field : dtype.fields())
    parts.push_back(part_of(array.value, field.dtype, field.name, field.offset, ""));
  return parts;
}

/// How far numbers have moved. Sums are of long doubles, in which no square overflows.
struct Distance {
  void add(double was, double now) {
    if (std::isfinite(was)) own += static_cast<long double>(was) * was;
    if (was == now || (std::isnan(was) && std::isnan(now))) return;
    const long double gap =
        std::isnan(was - now) ? INFINITY : std::abs(static_cast<long double>(was) - now);
    largest = std::max(largest, static_cast<double>(gap));
    moved += gap * gap;
  }

  double largest = 0;
  long double moved = 0, own = 0;
};

void measure(const PlainArray& before, const PlainArray& after, const std::vector<Part>& was,
             const std::vector<Part>& now, Change& change) {
  const Elements a(before.value), b(after.value);
  before.value.ledger().charge(a.size() * was.size() * sizeof(double));
  const auto differs = [&](std::int64_t i, std::size_t part) {
    const std::byte *first = a.address(i) + was[part].offset,
                    *second = b.address(i) + now[part].offset;
    if (was[part].type == now[part].type)
      return was[part].size != 0 && std::memcmp(first, second, was[part].size) != 0;
    const double x = was[part].as_number(first), y = now[part].as_number(second);
    return x != y && !(std::isnan(x) && std::isnan(y));
  };
  std::vector<bool> changed(was.size());
  change.count = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    bool any = false;
    for (std::size_t part = 0; part < was.size(); ++part) {
      if (differs(i, part)) any = changed[part] = true;
    }
    *change.count += any ? 1 : 0;
  }
  change.detail = fmt::format("{} of {} differ", *change.count, a.size());
  if (*change.count == 0) return;
  for (std::size_t part = 0, named = 0; part < was.size(); ++part) {
    if (changed[part] && !was[part].name.empty())
      change.detail += (named++ == 0 ? ", in " : ", ") + printable(was[part].name);
  }
  if (was.size() != 1 || was[0].as_number == nullptr || now[0].as_number == nullptr) return;
  Distance distance;
  for (std::int64_t i = 0; i < a.size(); ++i)
    distance.add(was[0].as_number(a.address(i) + was[0].offset),
                 now[0].as_number(b.address(i) + now[0].offset));
  change.largest = distance.largest;
  change.relative =
      distance.moved == 0 ? 0 : static_cast<double>(std::sqrt(distance.moved / distance.own));
  change.detail += fmt::format(", by up to {:.3g}", distance.largest);
  if (std::isfinite(*change.relative))
    change.detail += fmt::format(", and by {:.3g}% in norm", 100 * *change.relative);
}

}  // namespace

std::string PlainArray::describe() const {
  const std::vector<Part> parts = parts_of(*this);
  const bool is_plain = parts.size() == 1 && parts[0].name.empty();
  return fmt::format("{} array [{}]",
                     is_plain ? parts[0].type : fmt::format("struct of {} fields", parts.size()),
                     fmt::join(value.shape(), ", "));
}

std::optional<Change> compare_arrays(const PlainArray& before, const PlainArray& after) {
  Change change{Change::Topic::Array, "", before.describe(), after.describe()};
  if (before.value.shape() != after.value.shape()) return change;
  const std::vector<Part> was = parts_of(before), now = parts_of(after);
  const auto is_same = [](const Part& a, const Part& b) {
    return a.name == b.name && a.type == b.type && a.spelled == b.spelled;
  };
  const auto is_comparable = [&](const Part& a, const Part& b) {
    return is_same(a, b) || (a.name == b.name && a.as_number != nullptr && b.as_number != nullptr);
  };
  const bool has_same_type = std::ranges::equal(was, now, is_same);
  if (std::ranges::equal(was, now, is_comparable)) measure(before, after, was, now, change);
  if (has_same_type && change.count == 0U) return std::nullopt;
  if (!has_same_type && change.before == change.after)
    change.detail.insert(0, change.detail.empty() ? "its dtype differs" : "its dtype differs; ");
  return change;
}

}  // namespace firkin::diffs
