#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

void zoneinfo_zone(const Form& zone) {
  const auto args = zone.arguments(2, 2);
  zone.adapt("zoneinfo", "ZoneInfo", "stdlib.zone",
             {{"key", args[0]}, {"cached", boolean(args[1].integer() != 0)}});
}

NodeId seconds(const Form& count) {
  Draft& draft = count.draft();
  return draft.object(How::Call, draft.global("datetime", "timedelta"),
                      {count.add_int(0), count.add_int(count.integer()), count.add_int(0)});
}

/// `_p(key)`, or `_p(key, offset, saving, abbreviation)` for a zone whose offset has varied.
void pytz_zone(const Form& zone) {
  const auto args = zone.arguments(1, 4);
  if (args.size() != 1 && args.size() != 4) unknown_form();
  const NodeId period =
      args.size() == 1 ? kNone : zone.draft().tuple({seconds(args[1]), seconds(args[2]), args[3]});
  zone.adapt("pytz.tzinfo", "BaseTzInfo", "pytz.zone", {{"key", args[0]}, {"period", period}});
}

void pytz_utc(const Form& zone) {
  zone.arguments(0, 0);
  zone.adapt("pytz.tzinfo", "BaseTzInfo", "pytz.zone",
             {{"key", zone.add_text("UTC")}, {"period", kNone}});
}

void pytz_offset(const Form& zone) {
  zone.adapt("pytz", "_FixedOffset", "pytz.offset", {{"minutes", zone.arguments(1, 1)[0]}});
}

/// A zone is loaded by its name, and so only one that was read from the time zone database can be.
void adapt_zone_file(const Form& zone, const Form& filename) {
  constexpr std::string_view kFolder = "zoneinfo/";
  std::string key = filename.text();
  if (key.rfind(kFolder) != key.npos) {
    key.erase(0, key.rfind(kFolder) + kFolder.size());
  } else if (GlobalNode(zone.graph(), zone.callee()).module != "dateutil.zoneinfo") {
    unknown_form();
  }
  zone.adapt("dateutil.tz", "tzfile", "dateutil.zone", {{"key", zone.add_text(key)}});
}

/// Up to dateutil 2: `tzfile(None, filename)`, with the zone's rules as its state.
void dateutil_file(const Form& zone) {
  zone.expect_no_contents();
  adapt_zone_file(zone, zone.slot(ObjectNode::kArgs).items(1, 2).back());
}

/// `_unpickle(cls, key, filename, rules)`
void dateutil_rules(const Form& zone) {
  const auto args = zone.arguments(4, 4);
  if (!args[0].is_a("dateutil", "tzfile")) unknown_form();
  if (args[1].is_none()) return adapt_zone_file(zone, args[2]);
  zone.adapt("dateutil.tz", "tzfile", "dateutil.zone", {{"key", args[1]}});
}

void dateutil_utc(const Form& zone) {
  Attributes(zone.only_state()).expect_empty();
  zone.adapt("dateutil.tz.tz", "tzutc", "dateutil.utc", {});
}

/// For an object that is made from these values, or that has them as attributes.
void adapt_values(const Form& value, std::string_view via, std::string_view names) {
  const auto keywords = split_words(names);
  Draft::Fields fields;
  if (value.state().is_none()) {
    const auto args = value.arguments(keywords.size(), keywords.size());
    for (std::size_t i = 0; i < args.size(); ++i) fields.emplace_back(keywords[i], args[i]);
  } else {
    Attributes state(value.only_state());
    for (const std::string_view name : keywords) {
      fields.emplace_back(name, state.take(fmt::format("{0} _{0}", name)));
    }
    state.drop("_has_time");
    state.expect_empty();
  }
  value.draft().adapt(value, value.callee(), via, fields);
}

void dateutil_offset(const Form& zone) { adapt_values(zone, "dateutil.offset", "name offset"); }
void dateutil_weekday(const Form& day) { adapt_values(day, "dateutil.weekday", "weekday n"); }
void dateutil_delta(const Form& delta) {
  adapt_values(delta, "dateutil.delta",
               "years months days leapdays hours minutes seconds microseconds "
               "year month day weekday hour minute second microsecond");
}

}  // namespace

void add_time_zones(Table& table) {
  table.move("backports.zoneinfo", "ZoneInfo", "zoneinfo");
  table.rule<zoneinfo_zone>("zoneinfo", "ZoneInfo._unpickle");
  table.rule<pytz_zone>("pytz", "_p");
  table.rule<pytz_utc>("pytz", "_UTC");
  table.rule<pytz_offset>("pytz", "FixedOffset");

  table.move("dateutil.tz", "_ttinfo tzfile tzoffset tzutc", "dateutil.tz.tz");
  table.move("dateutil.relativedelta", "weekday", "dateutil._common");
  table.taken_in("dateutil.tz.tz", "_ttinfo");
  table.taken_in("datetime", "tzinfo");
  table.rule<dateutil_file>("dateutil.tz.tz", "tzfile");
  table.rule<dateutil_file>("dateutil.zoneinfo", "gettz");
  table.rule<dateutil_rules>("dateutil.tz._tzfile", "_unpickle");
  table.rule<dateutil_utc>("dateutil.tz.tz", "tzutc");
  table.rule<dateutil_offset>("dateutil.tz.tz", "tzoffset");
  table.rule<dateutil_weekday>("dateutil._common", "weekday");
  table.rule<dateutil_delta>("dateutil.relativedelta", "relativedelta");
}

}  // namespace firkin::pickle
