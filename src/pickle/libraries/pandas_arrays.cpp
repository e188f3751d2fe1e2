#include <cmath>

#include "pickle/libraries/pandas.h"
#include "pickle/libraries/pyarrow.h"

namespace firkin::pickle {
namespace {

constexpr std::string_view kMaskedDtypes =
    "BooleanDtype Float32Dtype Float64Dtype Int8Dtype Int16Dtype Int32Dtype Int64Dtype UInt8Dtype "
    "UInt16Dtype UInt32Dtype UInt64Dtype";

bool is_na(const Form& value) { return value.is(Kind::Global) && value.is_a("pandas", "NA"); }

void string_dtype(const Form& dtype) {
  std::string storage = "python";
  bool uses_nan = false;
  if (!dtype.slot(ObjectNode::kArgs).is_none()) {
    const auto args = dtype.arguments(2, 2);
    storage = args[0].text();
    uses_nan = !is_na(args[1]);
  } else if (const auto named = Attributes(dtype.only_state()).take_any("storage")) {
    uses_nan = named->is_text("pyarrow_numpy");
    storage = uses_nan ? "pyarrow" : named->text();
  }
  dtype.adapt(
      "pandas", "StringDtype", "pandas.string_dtype",
      {{"storage", dtype.add_text(storage)}, {"na", dtype.add_text(uses_nan ? "nan" : "NA")}});
}

/// What a dtype has besides its fields is a cache, or follows from them.
void other_dtype(const Form& dtype) {
  const std::string type = dtype.class_name();
  if (type == "PeriodDtype") {
    const Form freq = dtype.state().is_none() ? dtype.arguments(1, 1)[0]
                                              : Attributes(dtype.only_state()).take("freq");
    return dtype.adapt("pandas", type, "pandas.period_dtype", {{"freq", as_period_offset(freq)}});
  }
  Attributes state(dtype.only_state());
  if (type == "CategoricalDtype") {
    dtype.adapt("pandas", type, "pandas.categorical_dtype",
                {{"categories", state.take_or("categories")},
                 {"ordered", state.take_or("ordered", kFalse)}});
  } else if (type == "DatetimeTZDtype") {
    dtype.adapt("pandas", type, "pandas.zoned_dtype",
                {{"unit", state.take("unit")}, {"tz", state.take("tz")}});
  } else if (type == "IntervalDtype") {
    dtype.adapt("pandas", type, "pandas.interval_dtype",
                {{"subtype", state.take("subtype")}, {"closed", state.take_or("closed")}});
  } else if (type == "SparseDtype") {
    dtype.adapt("pandas", type, "pandas.sparse_dtype",
                {{"subtype", state.take("_dtype")}, {"fill_value", state.take("_fill_value")}});
  } else if (type == "ArrowDtype") {
    dtype.adapt("pandas", type, "pandas.arrow_dtype",
                {{"pyarrow_dtype", state.take("pyarrow_dtype")}});
  } else if (is_word_of(type, kMaskedDtypes)) {
    dtype.adapt("pandas", type, "pandas.masked_dtype", {});
  } else {
    dtype.adapt("pandas.core.dtypes.dtypes", "NumpyEADtype", "pandas.numpy_dtype",
                {{"numpy_dtype", state.take("_dtype")}});
  }
}

void adapt_sparse(const Form& array, Attributes& state, const Form& dtype) {
  const Form values = state.take("_sparse_values");
  const Form index = state.take("_sparse_index");
  const bool in_blocks = index.is_a("pandas", "BlockIndex");
  if (!in_blocks && !index.is_a("pandas", "IntIndex")) unknown_form();
  const auto args = in_blocks ? index.arguments(3, 3) : index.arguments(2, 2);
  NodeId indices = args[1];
  if (in_blocks) {
    const auto starts = args[1].integers();
    const auto lengths = args[2].integers();
    if (starts.size() != lengths.size()) unknown_form();
    std::vector<std::int32_t> all;
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (starts[i] < 0 || lengths[i] < 0 || lengths[i] > INT32_MAX - starts[i]) unknown_form();
      array.draft().budget().spend_bytes(4 * static_cast<std::uint64_t>(lengths[i]));
      for (auto at = starts[i]; at < starts[i] + lengths[i]; ++at)
        all.push_back(static_cast<int>(at));
    }
    indices = add_numbers(array.draft(), "<i4", all);
  }
  array.adapt("pandas.arrays", "SparseArray", "pandas.sparse",
              {{"values", values},
               {"indices", indices},
               {"length", args[0]},
               {"kind", array.add_text(in_blocks ? "block" : "integer")},
               {"dtype", dtype}});
}

NodeId with_none_for_missing(const Form& strings) {
  if (!strings.is(Kind::ObjectArray)) unknown_form();
  auto parts = strings.draft().parts(strings);
  for (NodeId& part : std::span(parts).subspan(ArrayNode::kFirstItem)) {
    const Form item = strings.at(part);
    if (is_na(item) || (item.is(Kind::Float) && std::isnan(item.number()))) part = kNone;
  }
  return strings.graph().add_node(Kind::ObjectArray, parts);
}

/// The arrays that are one array of numpy's and a dtype.
void adapt_backed(const Form& array, const std::string& type, Attributes& state,
                  const Form& dtype) {
  const Form values = state.take("_ndarray _data _codes");
  const auto adapt = [&](std::string_view via, const Draft::Fields& fields) {
    array.adapt(type == "Categorical" ? "pandas" : "pandas.arrays", type, via, fields);
  };
  if (type == "Categorical") {
    // Before pandas 0.21 it had no dtype of its own.
    const bool is_old = dtype.is_none();
    adapt("pandas.categorical",
          {{"codes", values},
           {"categories", is_old ? state.take("_categories") : dtype.field("categories")},
           {"ordered", is_old ? state.take("_ordered ordered") : dtype.field("ordered")}});
  } else if (type == "DatetimeArray" || type == "TimedeltaArray") {
    const NodeId zone = dtype.is(Kind::DType) ? kNone : dtype.field("tz");
    adapt("pandas.times", {{"values", values}, {"tz", zone}, {"freq", state.take_or("_freq")}});
  } else if (type == "PeriodArray") {
    adapt("pandas.periods", {{"values", values}, {"freq", dtype.field("freq")}});
  } else if (type == "StringArray") {
    adapt("pandas.strings", {{"values", with_none_for_missing(values)}, {"na", dtype.field("na")}});
  } else if (is_word_of(type, "BooleanArray FloatingArray IntegerArray")) {
    adapt("pandas.masked", {{"values", values}, {"missing", state.take("_mask")}});
  } else if (type == "NumpyExtensionArray") {
    adapt("pandas.numpy_backed", {{"values", values}});
  } else {
    unknown_form();
  }
}

void adapt_array(const Form& array, const Form& cls, Attributes state) {
  const std::string type = cls.class_name();
  if (!cls.is_a("pandas", type)) unknown_form();
  const Form dtype = state.take_or("_dtype");
  if (type == "SparseArray") {
    adapt_sparse(array, state, dtype);
  } else if (type == "IntervalArray") {
    array.adapt("pandas.arrays", type, "pandas.intervals",
                {{"left", as_index(state.take("_left"))},
                 {"right", as_index(state.take("_right"))},
                 {"closed", state.has("_closed") ? state.take("_closed") : dtype.field("closed")}});
  } else if (type == "ArrowStringArray") {
    Draft::Fields fields = arrow_strings(state.take("_pa_array _data"));
    fields.emplace_back("na", dtype.field("na"));
    array.adapt("pandas.arrays", type, "pandas.arrow_strings", fields);
  } else if (type == "ArrowExtensionArray") {
    array.adapt("pandas.arrays", type, "pandas.arrow",
                {{"values", as_chunks(state.take("_pa_array _data"))}});
  } else {
    adapt_backed(array, type, state, dtype);
  }
}

void python_array(const Form& array) {
  adapt_array(array, array.callee(), Attributes(array.only_state()));
}

/// `helper(cls, checksum, None)`. The state is the compiled base's fields, and then any `__dict__`.
void cython_array(const Form& array) {
  array.expect_no_contents();
  const auto args = array.slot(ObjectNode::kArgs).items(3, 3);
  const auto parts = (args[2].is_none() ? array.state() : args[2]).items(1, 3);
  Attributes state(parts.size() == 2 ? array.at(kNone) : parts.back());
  if (parts.size() > 1) {
    state.set("_dtype", parts[0]);
    state.set("_ndarray", parts[1]);
  }
  adapt_array(array, args[0], state);
}

}  // namespace

NodeId add_times(const Form& values, NodeId zone, NodeId frequency) {
  Draft& draft = values.draft();
  const char* type = values.letter() == 'm' ? "TimedeltaArray" : "DatetimeArray";
  return draft.adapted(draft.global("pandas.arrays", type), "pandas.times",
                       {{"values", values}, {"tz", zone}, {"freq", frequency}});
}

Form plain_values(const Form& values) {
  // Before pandas 0.24 a column of times in a zone was held as an index.
  const Form array = values.is_adapted("pandas.index") ? values.field("values") : values;
  if (!array.is_adapted("pandas.times")) return array;
  if (array.field("tz").is_none()) return array.field("values");
  return array.at(add_times(array.field("values"), array.field("tz"), kNone));
}

void add_pandas_arrays(Table& table) {
  table.move("pandas.core.categorical pandas.core.arrays.categorical", "Categorical", "pandas");
  table.move("pandas.core.arrays.numpy_", "PandasArray", "pandas.arrays", "NumpyExtensionArray");
  table.move("pandas.core.arrays.string_", "StringArrayNumpySemantics", "pandas.arrays",
             "StringArray");
  table.move("pandas.core.arrays.string_arrow", "ArrowStringArrayNumpySemantics", "pandas.arrays",
             "ArrowStringArray");
  table.rule<python_array>("pandas", "Categorical");
  table.rule<python_array>(
      "pandas.arrays pandas.core.arrays.arrow.array pandas.core.arrays.boolean "
      "pandas.core.arrays.datetimes pandas.core.arrays.floating pandas.core.arrays.integer "
      "pandas.core.arrays.interval pandas.core.arrays.period pandas.core.arrays.sparse "
      "pandas.core.arrays.sparse.array pandas.core.arrays.string_ pandas.core.arrays.string_arrow "
      "pandas.core.arrays.timedeltas",
      "ArrowExtensionArray ArrowStringArray BooleanArray DatetimeArray FloatingArray IntegerArray "
      "IntervalArray NumpyExtensionArray PeriodArray SparseArray StringArray TimedeltaArray");
  table.rule<cython_array>("pandas._libs.arrays", "__pyx_unpickle_NDArrayBacked");
  table.rule<cython_array>("pandas._libs.interval", "__pyx_unpickle_IntervalMixin");
  table.rule<cython_array>("pandas._libs.tslibs.period", "__pyx_unpickle_PeriodMixin");
  table.taken_in("pandas._libs.sparse", "BlockIndex IntIndex");

  table.rule<string_dtype>("pandas pandas.core.arrays.string_", "StringDtype");
  table.rule<other_dtype>(
      "pandas pandas.core.arrays.boolean pandas.core.arrays.floating pandas.core.arrays.integer",
      kMaskedDtypes);
  table.rule<other_dtype>("pandas pandas.core.dtypes.dtypes pandas.types.dtypes",
                          "ArrowDtype CategoricalDtype DatetimeTZDtype IntervalDtype NumpyEADtype "
                          "PandasDtype PeriodDtype SparseDtype");
  table.rule<other_dtype>("pandas.core.arrays.sparse pandas.core.arrays.sparse.dtype",
                          "SparseDtype");
  table.rule<other_dtype>("pandas.core.arrays.arrow.dtype", "ArrowDtype");
  table.rule<other_dtype>("pandas.core.arrays.numpy_", "PandasDtype");
}

}  // namespace firkin::pickle
