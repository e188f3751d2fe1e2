#include <algorithm>
#include <charconv>

#include "pickle/libraries/pandas.h"

namespace firkin::pickle {
namespace {

constexpr std::string_view kOffsets = "pandas._libs.tslibs.offsets";

/// Each class of offset, and the arguments that it takes after `n` and `normalize`.
constexpr std::pair<std::string_view, std::string_view> kOffsetOptions[] = {
    {"Day Hour Minute Second Milli Micro Nano MonthBegin MonthEnd BusinessMonthBegin "
     "BusinessMonthEnd",
     ""},
    {"YearBegin YearEnd BYearBegin BYearEnd", "month"},
    {"QuarterBegin QuarterEnd BQuarterBegin BQuarterEnd HalfYearBegin HalfYearEnd BHalfYearBegin "
     "BHalfYearEnd",
     "startingMonth"},
    {"SemiMonthBegin SemiMonthEnd", "day_of_month"},
    {"Week LastWeekOfMonth", "weekday"},
    {"WeekOfMonth", "week weekday"},
    {"FY5253", "weekday startingMonth variation"},
    {"FY5253Quarter", "weekday startingMonth qtr_with_extra_week variation"},
    {"Easter", "method"},
    {"BusinessDay", "offset"},
    {"BusinessHour", "start end offset"},
    {"CustomBusinessDay CustomBusinessMonthBegin CustomBusinessMonthEnd",
     "weekmask holidays calendar offset"},
    {"CustomBusinessHour", "weekmask holidays calendar start end offset"}};

std::vector<std::string_view> options_of(std::string_view type) {
  for (const auto& [types, options] : kOffsetOptions) {
    if (is_word_of(type, types)) return split_words(options);
  }
  unknown_form();
}

/// Until pandas 1.1 an offset was pickled as its attributes, and since then as its arguments.
void offset(const Form& value) {
  const std::string type = value.class_name();
  const auto names = options_of(type);
  std::vector<Form> args;
  if (value.state().is_none()) {
    args = value.arguments(type == "Easter" ? 2 : 2 + names.size(), 2 + names.size());
  } else {
    Attributes state(value.only_state());
    Attributes keywords(state.take_or("kwds"));
    args = {state.take("n"), state.take("normalize")};
    for (const std::string_view name : names) {
      const auto found = state.take_any(name == "offset" ? "offset _offset" : name);
      if (!found && !keywords.has(name) && name != "calendar" && name != "method") unknown_form();
      args.push_back(found.value_or(keywords.get(name)));
    }
  }
  Draft::Fields options;
  for (std::size_t i = 2; i < args.size(); ++i) {
    const std::string_view name = names[i - 2];
    // Western Easter is the only one that pandas 2 knows.
    if (args[i].is_none() || (name == "method" && args[i].integer() == 3)) continue;
    const bool is_one_time = (name == "start" || name == "end") && !args[i].is_list();
    options.emplace_back(name, is_one_time ? value.add_tuple({args[i]}) : args[i]);
  }
  value.adapt(kOffsets, type, "pandas.offset",
              {{"n", args[0]}, {"normalize", args[1]}, {"options", value.draft().dict(options)}});
}

void date_offset(const Form& value) {
  Attributes state(value.only_state());
  const Form count = state.take("n");
  const Form normalize = state.take("normalize");
  state.drop("_cache _offset _use_relativedelta");
  const NodeId options = state.has("kwds") ? Attributes(state.get("kwds")).dict() : state.dict();
  value.adapt("pandas", "DateOffset", "pandas.offset",
              {{"n", count}, {"normalize", normalize}, {"options", options}});
}

/// pandas passes numpy's number for the unit, and before 1.5 had only nanoseconds.
NodeId unit_at(const std::vector<Form>& args, std::size_t position) {
  constexpr std::int64_t kSeconds = 7;
  constexpr std::string_view kUnits[] = {"s", "ms", "us", "ns"};
  const std::int64_t unit = position < args.size() ? args[position].integer() : kSeconds + 3;
  if (unit < kSeconds || unit > kSeconds + 3) unknown_form();
  return args[0].add_text(kUnits[unit - kSeconds]);
}

/// `(ticks, frequency, zone)`, and perhaps a unit. A timestamp no longer has a frequency.
void timestamp(const Form& value) {
  const auto args = value.arguments(3, 4);
  if (args[1].is(Kind::Int)) unknown_form();
  value.adapt("pandas", "Timestamp", "pandas.timestamp",
              {{"ticks", value.add_int(args[0].integer())},
               {"unit", unit_at(args, 3)},
               {"tz", args[2]},
               {"fold", value.add_int(0)}});
}

void timedelta(const Form& value) {
  const auto args = value.arguments(1, 2);
  value.adapt("pandas", "Timedelta", "pandas.timedelta",
              {{"ticks", value.add_int(args[0].integer())}, {"unit", unit_at(args, 1)}});
}

void not_a_time(const Form& value) {
  value.arguments(0, 1);
  value.adapt("pandas.api.typing", "NaTType", "pandas.nat", {});
}

void period(const Form& value) {
  const auto args = value.arguments(3, 3);
  if (!args[0].is_none()) unknown_form();
  value.adapt("pandas", "Period", "pandas.period",
              {{"ordinal", args[2]}, {"freq", as_period_offset(args[1])}});
}

void interval(const Form& value) {
  const auto args = value.arguments(3, 3);
  value.adapt("pandas", "Interval", "pandas.interval",
              {{"left", args[0]}, {"right", args[1]}, {"closed", args[2]}});
}

std::int64_t position_in(std::string_view word, std::string_view words) {
  const auto all = split_words(words);
  const auto found = std::ranges::find(all, word);
  if (found == all.end()) unknown_form();
  return found - all.begin();
}

}  // namespace

NodeId as_period_offset(const Form& frequency) {
  constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {"A Y", "YearEnd"},   {"Q", "QuarterEnd"}, {"M", "MonthEnd"}, {"W", "Week"},
      {"B", "BusinessDay"}, {"D", "Day"},        {"H h", "Hour"},   {"T min", "Minute"},
      {"S s", "Second"},    {"L ms", "Milli"},   {"U us", "Micro"}, {"N ns", "Nano"}};
  if (!frequency.is(Kind::Str)) return frequency;
  Draft& draft = frequency.draft();
  const std::string text = frequency.text();
  std::string_view rest = text;
  if (rest.starts_with("period[") && rest.ends_with(']')) rest = rest.substr(7, rest.size() - 8);
  std::int64_t count = 1;
  rest = {std::from_chars(rest.data(), rest.data() + rest.size(), count).ptr,
          rest.data() + rest.size()};
  const std::size_t dash = std::min(rest.find('-'), rest.size());
  const auto* found = std::ranges::find_if(
      kClasses, [&](const auto& each) { return is_word_of(rest.substr(0, dash), each.first); });
  if (found == std::end(kClasses)) unknown_form();

  Draft::Fields options;
  const auto names = options_of(found->second);
  if (names.empty()) {
    if (dash != rest.size()) unknown_form();
  } else if (names[0] == "offset") {
    options = {{"offset", draft.object(How::Call, draft.global("datetime", "timedelta"),
                                       std::vector(3, frequency.add_int(0)))}};
  } else {
    const std::string_view anchor = rest.substr(std::min(dash + 1, rest.size()));
    const std::int64_t number =
        names[0] == "weekday"
            ? position_in(anchor, "MON TUE WED THU FRI SAT SUN")
            : position_in(anchor, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC") + 1;
    options = {{names[0], frequency.add_int(number)}};
  }
  return draft.adapted(
      draft.global(kOffsets, found->second), "pandas.offset",
      {{"n", frequency.add_int(count)}, {"normalize", kFalse}, {"options", draft.dict(options)}});
}

void add_pandas_scalars(Table& table) {
  table.move("pandas.tseries.offsets", "", kOffsets);
  table.rule<offset>(kOffsets, "");
  table.rule<date_offset>("pandas pandas._libs.tslibs.offsets", "DateOffset");
  table.rule<timestamp>("pandas.tslib pandas._libs.tslib pandas._libs.tslibs.timestamps",
                        "Timestamp _unpickle_timestamp");
  table.rule<timedelta>("pandas.tslib pandas._libs.tslib pandas._libs.tslibs.timedeltas",
                        "Timedelta _timedelta_unpickle");
  table.rule<not_a_time>("pandas.tslib pandas._libs.tslib pandas._libs.tslibs.nattype",
                         "__nat_unpickle _nat_unpickle");
  table.rule<period>("pandas pandas._period pandas._libs.period pandas._libs.tslibs.period",
                     "Period");
  table.rule<interval>("pandas pandas._libs.interval", "Interval");
}

}  // namespace firkin::pickle
