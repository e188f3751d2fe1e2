#include "pickle/libraries/pandas.h"

namespace firkin::pickle {
namespace {

constexpr std::string_view kPlainIndexes = "Index Float64Index Int64Index UInt64Index";

std::string_view index_class(const Form& values) {
  const Form array = values.is_adapted("pandas.times") ? values.field("values") : values;
  if (array.letter() == 'M') return "DatetimeIndex";
  if (array.letter() == 'm') return "TimedeltaIndex";
  if (values.is_adapted("pandas.categorical")) return "CategoricalIndex";
  if (values.is_adapted("pandas.periods")) return "PeriodIndex";
  return values.is_adapted("pandas.intervals") ? "IntervalIndex" : "Index";
}

Draft::Fields index_fields(const Form& values, NodeId name, NodeId frequency) {
  Draft::Fields fields{{"values", plain_values(values)}, {"name", name}};
  if (is_word_of(index_class(values), "DatetimeIndex TimedeltaIndex")) {
    const bool is_inside = frequency == kNone && values.is_adapted("pandas.times");
    fields.emplace_back("freq", is_inside ? values.field("freq") : frequency);
  }
  return fields;
}

/// Up to pandas 0.25 codes were a subclass of array, and up to 0.23 they were called labels.
NodeId plain_codes(const Form& all) {
  std::vector<Form> arrays = all.items();
  for (Form& codes : arrays) {
    if (codes.is_a("pandas", "FrozenNDArray")) codes = codes.slot(ObjectNode::kArgs).items(1, 1)[0];
  }
  return all.add_tuple(arrays);
}

/// Before pandas 0.24 an index had a plain array, and beside it what that array meant.
Form take_values(const Form& index, const std::string& type, Attributes& parts) {
  Draft& draft = index.draft();
  if (type == "IntervalIndex") {
    return index.at(draft.adapted(draft.global("pandas.arrays", "IntervalArray"),
                                  "pandas.intervals",
                                  {{"left", as_index(parts.take("left"))},
                                   {"right", as_index(parts.take("right"))},
                                   {"closed", parts.take("closed")}}));
  }
  // Where an index was made from another, it may hold that one in place of its array.
  const Form data = parts.take("data");
  const Form values = data.is_adapted("pandas.index") ? data.field("values") : data;
  const Form zone = parts.take_or("tz");
  if (!values.is_array()) return values;
  if (!zone.is_none()) return index.at(add_times(values, zone, kNone));
  if (type != "PeriodIndex") return values;
  return index.at(
      draft.adapted(draft.global("pandas.arrays", "PeriodArray"), "pandas.periods",
                    {{"values", values}, {"freq", as_period_offset(parts.get("freq"))}}));
}

/// `_new_Index(cls, attributes)`, and its kin.
void index(const Form& value) {
  const auto args = value.arguments(2, 2);
  if (!args[0].is(Kind::Global) || !args[0].is_a("pandas", args[0].class_name())) unknown_form();
  const std::string type =
      is_word_of(args[0].class_name(), kPlainIndexes) ? "Index" : args[0].class_name();
  Attributes parts(args[1]);
  Draft::Fields fields;
  std::string_view via = "pandas.index";
  if (type == "RangeIndex") {
    via = "pandas.range_index";
    for (const auto name : {"start", "stop", "step", "name"})
      fields.emplace_back(name, parts.take(name));
  } else if (type == "MultiIndex") {
    via = "pandas.multi_index";
    fields = {{"levels", value.add_tuple(parts.take("levels").items())},
              {"codes", plain_codes(parts.take("codes labels"))},
              {"names", value.add_tuple(parts.take("names").items())},
              {"sortorder", parts.take_or("sortorder")}};
  } else {
    const Form values = take_values(value, type, parts);
    if (index_class(values) != type) unknown_form();
    fields = index_fields(values, parts.take_or("name"), parts.take_or("freq"));
  }
  parts.expect_empty();
  value.adapt("pandas", type, via, fields);
}

}  // namespace

NodeId as_index(const Form& values) {
  if (values.is_adapted("pandas.index") || values.is_adapted("pandas.range_index")) return values;
  Draft& draft = values.draft();
  return draft.adapted(draft.global("pandas", index_class(values)), "pandas.index",
                       index_fields(values, kNone, kNone));
}

void add_pandas_indexes(Table& table) {
  table.move("pandas.indexes.base pandas.core.index", "Index", "pandas");
  table.move("pandas.indexes.numeric pandas.core.indexes.numeric pandas.core.index",
             "Float64Index Int64Index UInt64Index", "pandas", "Index");
  table.move("pandas.indexes.range", "RangeIndex", "pandas");
  table.move("pandas.indexes.multi pandas.core.index", "MultiIndex", "pandas");
  table.move("pandas.indexes.category pandas.core.index", "CategoricalIndex", "pandas");
  table.move("pandas.tseries.index", "DatetimeIndex", "pandas");
  table.move("pandas.tseries.tdi", "TimedeltaIndex", "pandas");
  table.move("pandas.tseries.period", "PeriodIndex", "pandas");
  table.move("pandas.core.base pandas.indexes.frozen", "FrozenList FrozenNDArray",
             "pandas.core.indexes.frozen");
  table.taken_in("pandas.core.indexes.frozen", "FrozenNDArray");
  table.rule<index>("pandas.core.indexes.base pandas.indexes.base pandas.core.index", "_new_Index");
  table.rule<index>("pandas.core.indexes.datetimes pandas.tseries.index", "_new_DatetimeIndex");
  table.rule<index>("pandas.core.indexes.timedeltas", "_new_TimedeltaIndex");
  table.rule<index>("pandas.core.indexes.interval", "_new_IntervalIndex");
}

}  // namespace firkin::pickle
