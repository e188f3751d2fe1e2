#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "store/index.h"

// SQLite has no statistics here to plan with, so the order of the joins is chosen by counting.

namespace firkin::stores {
namespace {

// Integers and floats are one type, which SQLite compares exactly.
constexpr std::int64_t kNull = 0;
constexpr std::int64_t kBoolean = 1;
constexpr std::int64_t kNumber = 2;
constexpr std::int64_t kText = 3;

/// SQL made only of this file's own text, and the caller's values that are bound to it.
struct Sql {
  Sql& operator<<(std::string_view fragment) {
    text += fragment;
    return *this;
  }
  Sql& with(Condition::Value value) {
    values.emplace_back(std::move(value), false);
    return *this;
  }
  Sql& with_typed(Condition::Value value) {
    values.emplace_back(std::move(value), true);
    return *this;
  }
  Rows run(Database& database) const;

  std::string text;
  std::vector<std::pair<Condition::Value, bool>> values;
};

void bind_plain(Rows& rows, const Condition::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return rows.bind(*text);
  if (const auto* real = std::get_if<double>(&value)) return rows.bind(*real);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return rows.bind(*integer);
  rows.bind(std::int64_t{value == Condition::Value(true) ? 1 : 0});
}

Rows Sql::run(Database& database) const {
  Rows rows = database.query(text);
  for (const auto& [value, typed] : values) (typed ? bind_value : bind_plain)(rows, value);
  return rows;
}

class Lister {
 public:
  Lister(Database& database, const Query& query) : database_(database), query_(query) {
    for (const Condition& condition : query.where) tests_[condition.key].push_back(&condition);
  }

  std::vector<VersionInfo> list() {
    const std::optional<Start> start = choose_start();

    if (query_.order_by.empty()) {
      collect(select(start, "") << " ORDER BY v.position" << direction_);
      return std::move(found_);
    }
    // Numbers lead in either direction, so that a metric of "nan" is never the best. A null is no
    // value to sort by.
    for (const std::int64_t type : {kNumber, kText, kBoolean}) {
      // With no narrow start, walking the values in order ends soonest.
      Sql valued = start ? select(start, " CROSS JOIN fields o")
                         : select(start, "", "fields o INDEXED BY fields_by_value CROSS JOIN ");
      valued << " AND o.position = v.position AND o.key = ? AND o.type = ?";
      valued.with(query_.order_by).with(type);
      if (tests_.contains(query_.order_by)) add_tests(valued << " AND ", query_.order_by, "o");
      collect(valued << " ORDER BY o.value" << direction_ << ", o.position");
    }
    Sql others = select(start, "");
    others << " AND NOT EXISTS (SELECT 1 FROM fields o WHERE o.position = v.position"
           << " AND o.key = ? AND o.type > 0) ORDER BY v.position";
    collect(others.with(query_.order_by));
    return std::move(found_);
  }

 private:
  /// What the search starts from: the tests of this key, or else the name.
  using Start = const std::string*;

  void add_tests(Sql& sql, const std::string& key, std::string_view table) const {
    constexpr std::array kSigns{"=", "=", "<", "<=", ">", ">="};
    (sql << table << ".key = ?").with(key);
    for (const Condition* test : tests_.at(key)) {
      const bool negated = test->relation == Condition::Relation::NotEqual;
      // SQLite binds a NaN as NULL, so the comparison would be neither true nor false.
      const auto* real = std::get_if<double>(&test->value);
      if (negated && real != nullptr && std::isnan(*real)) continue;
      sql << fmt::format(" AND {0}({1}.type = ? AND {1}.value {2} ?)", negated ? "NOT " : "", table,
                         kSigns.at(static_cast<std::size_t>(test->relation)));
      sql.with_typed(test->value);
    }
  }

  std::uint64_t count(Start start, std::uint64_t most) const {
    Sql sql;
    sql << "SELECT count(*) FROM (SELECT 1 FROM ";
    if (start == nullptr) {
      (sql << "versions WHERE name = ?").with(*query_.name);
    } else {
      add_tests(sql << "fields s WHERE ", *start, "s");
    }
    Rows rows = (sql << " LIMIT ?)").with(static_cast<std::int64_t>(most)).run(database_);
    rows.next();
    return rows.number(0);
  }

  /// The narrowest start, or none if so much matches that a walk in order soon fills the limit.
  std::optional<Start> choose_start() const {
    std::vector<Start> starts;
    if (query_.name) starts.push_back(nullptr);
    for (const auto& [key, tests] : tests_) starts.push_back(&key);
    if (starts.empty()) return std::nullopt;
    if (starts.size() == 1 && !query_.limit) return starts[0];
    for (std::uint64_t most = 16;; most *= 4) {
      for (const Start start : starts) {
        if (count(start, most) < most) return start;
      }
      if (query_.limit && *query_.limit <= most && walk_fills_limit(most)) return std::nullopt;
    }
  }

  bool walk_fills_limit(std::uint64_t steps) const {
    Sql sql;
    sql << "SELECT count(*) FROM (SELECT 1 FROM (SELECT position FROM ";
    if (query_.order_by.empty()) {
      sql << "versions ORDER BY position" << direction_;
    } else {
      (sql << "fields o INDEXED BY fields_by_value WHERE o.key = ?").with(query_.order_by);
      if (tests_.contains(query_.order_by)) add_tests(sql << " AND ", query_.order_by, "o");
      sql << " ORDER BY o.type" << direction_ << ", o.value" << direction_;
    }
    (sql << " LIMIT ?) w").with(static_cast<std::int64_t>(steps));
    sql << " CROSS JOIN versions v WHERE v.position = w.position";
    add_filters(sql, std::nullopt);
    Rows rows = (sql << " LIMIT ?)").with(static_cast<std::int64_t>(*query_.limit)).run(database_);
    rows.next();
    return rows.number(0) == *query_.limit;
  }

  Sql select(std::optional<Start> start, std::string_view after,
             std::string_view before = "") const {
    const bool from_field = start && *start != nullptr;

    Sql sql;
    sql << "SELECT v.version FROM "
        << (from_field ? "fields s INDEXED BY fields_by_value CROSS JOIN " : before) << "versions v"
        << after << " WHERE 1";
    if (from_field) add_tests(sql << " AND v.position = s.position AND ", **start, "s");
    add_filters(sql, start);
    return sql;
  }

  /// Tests the version `v` for all that `start` has not.
  void add_filters(Sql& sql, std::optional<Start> start) const {
    const bool from_name = start && *start == nullptr;
    // The plus sign keeps SQLite from starting at the name.
    if (query_.name)
      (sql << (from_name ? " AND v.name = ?" : " AND +v.name = ?")).with(*query_.name);
    for (const auto& [key, tests] : tests_) {
      if (start == &key) continue;
      sql << " AND EXISTS (SELECT 1 FROM fields f WHERE f.position = v.position AND ";
      add_tests(sql, key, "f");
      sql << ")";
    }
  }

  void collect(Sql& sql) {
    const std::uint64_t limit = std::min(query_.limit.value_or(kLargestNumber), kLargestNumber);
    if (found_.size() == limit) return;
    (sql << " LIMIT ?").with(static_cast<std::int64_t>(limit - found_.size()));
    for (Rows rows = sql.run(database_); rows.next();) found_.push_back(version_in(rows).info);
  }

  Database& database_;
  const Query& query_;
  std::string_view direction_ = query_.descending ? " DESC" : "";

  std::map<std::string, std::vector<const Condition*>> tests_;
  std::vector<VersionInfo> found_;
};

}  // namespace

void bind_value(Rows& rows, const Condition::Value& value) {
  constexpr std::array kTypes{kNull, kBoolean, kNumber, kNumber, kText};
  rows.bind(kTypes.at(value.index()));
  bind_plain(rows, value);
}

std::vector<VersionInfo> Index::list(const Query& query) {
  constexpr std::size_t kMostConditions = 100;
  if (query.where.size() > kMostConditions)
    throw std::invalid_argument("a listing takes at most 100 conditions.");
  const Transaction transaction(*database_);
  return Lister(*database_, query).list();
}

}  // namespace firkin::stores
