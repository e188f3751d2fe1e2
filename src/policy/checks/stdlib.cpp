#include <chrono>

#include "graph/text.h"
#include "policy/checks/checks.h"

namespace firkin {
namespace {

// The datetime classes take their packed state unchecked, and later index tables with it.
std::string_view packed_state(const Value& object, std::size_t size) {
  const std::string_view packed = object.args().item(0).text();
  if (packed.size() != size) invalid("its state has {} bytes instead of {}", packed.size(), size);
  return packed;
}

unsigned byte_at(std::string_view packed, std::size_t index) {
  return static_cast<unsigned char>(packed[index]);
}

void check_day(std::string_view packed, unsigned month) {
  const auto year = static_cast<int>(byte_at(packed, 0) << 8 | byte_at(packed, 1));
  const unsigned day = byte_at(packed, 3);
  if (year < 1 || year > 9999 ||
      !(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok()) {
    invalid("there is no date {}-{:02}-{:02}", year, month, day);
  }
}

void check_clock(std::string_view packed, unsigned hour) {
  const unsigned micro = byte_at(packed, 3) << 16 | byte_at(packed, 4) << 8 | byte_at(packed, 5);
  if (hour > 23 || byte_at(packed, 1) > 59 || byte_at(packed, 2) > 59 || micro > 999'999) {
    invalid("there is no time {}:{:02}:{:02}.{:06}", hour, byte_at(packed, 1), byte_at(packed, 2),
            micro);
  }
}

/// The top bit of a time's hour, or of a datetime's month, is its `fold`.
constexpr unsigned kWithoutFold = 0x7f;

void check_date(const Value& date) {
  const auto packed = packed_state(date, 4);
  check_day(packed, byte_at(packed, 2));
}

void check_time(const Value& time) {
  const auto packed = packed_state(time, 6);
  check_clock(packed, byte_at(packed, 0) & kWithoutFold);
}

void check_datetime(const Value& datetime) {
  const auto packed = packed_state(datetime, 10);
  check_day(packed, byte_at(packed, 2) & kWithoutFold);
  check_clock(packed.substr(4), byte_at(packed, 4));
}

/// A zone's key becomes a path under the system's zone folder, and a package name in tzdata.
void check_zone_key(const Value& zone) {
  const std::string_view key = zone["key"].text();
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  if (key.empty() || key.front() == '/' ||
      key.find_first_not_of(kAllowed) != std::string_view::npos) {
    unchecked("{} is not the name of a time zone", quoted(key));
  }
}

void check_pattern_flags(const Value& pattern) {
  constexpr std::int64_t kDebug = 128;
  if ((pattern["flags"].integer() & kDebug) != 0) unchecked("re.DEBUG makes it print as it loads");
}

/// Some releases of Python read outside the text when they print such an error.
void check_unicode_error(const Value& error) {
  const Value members = error.state()["members"];
  const auto start = members.find("start");
  if (start && start->integer() < 0) invalid("it starts at position {}", start->integer());
}

/// Many objects may share one string or container, and each then takes a copy of its own.
void check_copies(const Value& object) {
  const Graph& graph = object.graph();
  const ObjectNode node(graph, object.id());
  for (const NodeId holder : {node.keywords, node.state}) {
    for (const NodeId part : graph.children(holder)) {
      object.ledger().charge(has_text(graph.kind(part))
                                 ? graph.text_size(part)
                                 : sizeof(void*) * (1 + graph.children(part).size()));
    }
  }
}

/// Each dot in a name makes a lasting entry for the name up to there.
void check_logger_name(const Value& logger) {
  constexpr std::size_t kLongest = 256;
  const auto name = logger.find_set("name");
  if (name && name->text().size() > kLongest) {
    unchecked("its name is longer than {} bytes", kLongest);
  }
}

void check_opens_file(const Value& file) {
  const auto path = file.find_set("path");
  if (!path) unchecked("it makes a temporary file");
  unchecked("it opens {} for {}", printable(path->text(), 300),
            file["mode"].is_text("rb") ? "reading" : "writing");
}

}  // namespace

Checks stdlib_checks() {
  return {{"date", check_date},
          {"time", check_time},
          {"datetime", check_datetime},
          {"zone_key", check_zone_key},
          {"pattern_flags", check_pattern_flags},
          {"unicode_error", check_unicode_error},
          {"copies", check_copies},
          {"logger_name", check_logger_name},
          {"opens_file", check_opens_file}};
}

}  // namespace firkin
