#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/store.h"
#include "graph/text.h"

namespace firkin::cli {
namespace {

using Row = std::vector<std::string>;

std::vector<std::string> keys_in(const Query& query) {
  std::vector<std::string> keys;
  if (!query.order_by.empty()) keys.push_back(query.order_by);
  for (const Condition& each : query.where) {
    if (std::ranges::count(keys, each.key) == 0) keys.push_back(each.key);
  }
  return keys;
}

/// A dot in `key` leads into an object, or is part of a member's name.
std::string value_at(const nlohmann::json& object, std::string_view key) {
  for (const auto& [name, value] : object.items()) {
    if (key == name) return value.dump();
    if (!value.is_object() || !key.starts_with(name + ".")) continue;
    if (auto found = value_at(value, key.substr(name.size() + 1)); !found.empty()) return found;
  }
  return "";
}

void print_aligned(const std::vector<Row>& rows) {
  // A longer cell only pushes the rest of its own row aside.
  constexpr std::size_t kWidest = 40;
  std::vector<std::size_t> widths(rows[0].size() - 1);
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], std::min(kWidest, row[i].size()));
  }
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) fmt::print("{:{}}  ", row[i], widths[i]);
    fmt::print("{}\n", row.back());
  }
}

}  // namespace

std::string time_of(const VersionInfo& info) {
  constexpr std::int64_t kLatest = std::int64_t{1} << 47;
  const std::time_t seconds = std::clamp<std::int64_t>(info.created, 0, kLatest) / 1000;
  return fmt::format("{:%FT%TZ}", fmt::gmtime(seconds));
}

void print_table(const std::vector<VersionInfo>& versions, const Query& query) {
  const std::vector<std::string> keys = keys_in(query);
  std::vector<Row> rows{{"name", "version", "created", "size", "added"}};
  for (const std::string& key : keys) rows.back().push_back(printable(key));
  rows.back().emplace_back("metadata");
  for (const VersionInfo& each : versions) {
    Row row{printable(each.name, SIZE_MAX), std::to_string(each.version), time_of(each),
            human_size(each.size), human_size(each.added)};
    const auto metadata = nlohmann::json::parse(each.metadata);
    for (const std::string& key : keys) row.push_back(printable(value_at(metadata, key)));
    row.push_back(printable(each.metadata));
    rows.push_back(std::move(row));
  }
  print_aligned(rows);
}

}  // namespace firkin::cli
