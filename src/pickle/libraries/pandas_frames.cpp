#include <algorithm>
#include <numeric>

#include "pickle/libraries/pandas.h"

namespace firkin::pickle {
namespace {

struct Block {
  Form values;
  Form placement;
};

struct Manager {
  std::vector<Form> axes;
  std::vector<Block> blocks;
};

/// `_unpickle_block(values, placement, ndim)`, which in pandas 1.3 is a `partial` of `new_block`.
Block read_block(const Form& block) {
  Draft& draft = block.draft();
  const auto args = block.arguments(2, 3);
  const Form maker = block.callee();
  if (maker.is(Kind::Object) && maker.is_a("functools", "partial")) {
    const auto bound = maker.state().items(4, 4);
    if (!bound[0].is_a("pandas", "new_block")) unknown_form();
    draft.remake(block, How::Call, draft.global("pandas._libs.internals", "_unpickle_block"),
                 {args[0], args[1], Attributes(bound[2]).take("ndim")});
  } else if (!maker.is(Kind::Global) || !maker.is_a("pandas", "_unpickle_block")) {
    unknown_form();
  }
  return {args[0], args[1]};
}

Manager read_manager(const Form& source) {
  if (!source.is_a("pandas", "BlockManager SingleBlockManager")) unknown_form();
  Manager manager;
  if (source.state().is_none()) {
    const auto args = source.arguments(2, 3);
    for (const Form& block : args[0].items()) manager.blocks.push_back(read_block(block));
    manager.axes = args[1].items();
    return manager;
  }
  // The first three parts repeat the last, in the layout of still older releases.
  Attributes state(Attributes(source.only_state().items(4, 4)[3]).take("0.14.1"));
  manager.axes = state.take("axes").items();
  for (const Form& each : state.take("blocks").items()) {
    Attributes block(each);
    manager.blocks.push_back({block.take("values"), block.take("mgr_locs")});
  }
  return manager;
}

/// The positions among a frame's columns of a block that has `count` of them.
std::vector<std::int64_t> positions_of(const Form& placement, std::int64_t count) {
  std::vector<std::int64_t> positions;
  if (placement.is_array()) {
    positions = placement.integers();
  } else {
    if (!placement.is_a("builtins", "slice")) unknown_form();
    const auto bounds = placement.arguments(3, 3);
    const auto bound = [&](std::size_t which, std::int64_t otherwise) {
      const std::int64_t value = bounds[which].is_none() ? otherwise : bounds[which].integer();
      if (value < -INT32_MAX || value > INT32_MAX) unknown_form();
      return value;
    };
    const std::int64_t stop = bound(1, -1);
    const std::int64_t step = bound(2, 1);
    for (std::int64_t at = bound(0, 0); step > 0 ? at < stop : at > stop; at += step) {
      if (std::ssize(positions) > count) break;
      placement.draft().budget().spend_values(1);
      positions.push_back(at);
    }
  }
  if (std::ssize(positions) != count) {
    invalid("a block of {} columns is not given as many positions", count);
  }
  return positions;
}

Form row_of(const Form& matrix, std::int64_t row) {
  Draft& draft = matrix.draft();
  draft.budget().spend_values(1);
  const ArrayNode array(matrix.graph(), matrix);
  const auto offset = static_cast<std::int64_t>(array.offset()) + row * array.stride(0);
  const NodeId shape = draft.tuple({matrix.add_int(array.extent(1))});
  const NodeId strides = draft.tuple({matrix.add_int(array.stride(1))});
  const NodeId start = matrix.add_int(array.extent(1) == 0 ? 0 : offset);
  return matrix.at(matrix.graph().add_node(
      Kind::Array, {array.slot(ArrayNode::kDType), shape, strides, start, array.storage()}));
}

/// The adapter takes a matrix of any numpy dtype, but an extension array for each column.
std::vector<Form> split_columns(const Form& values) {
  const bool is_times = values.is_adapted("pandas.times");
  if (!is_times && !values.is_adapted("pandas.periods")) return {values};
  const Form matrix = values.field("values");
  if (!matrix.is(Kind::Array) || matrix.shape().size() != 2) return {values};
  std::vector<Form> columns;
  for (std::int64_t row = 0; row < matrix.shape()[0]; ++row) {
    const Form column = row_of(matrix, row);
    columns.push_back(values.at(
        is_times ? add_times(column, values.field("tz"), kNone)
                 : values.draft().adapted(values.callee(), "pandas.periods",
                                          {{"values", column}, {"freq", values.field("freq")}})));
  }
  return columns;
}

Draft::Fields frame_fields(const Manager& manager) {
  if (manager.axes.size() != 2) unknown_form();
  const Form& columns = manager.axes[0];
  std::vector<Form> blocks;
  std::vector<std::int64_t> positions;
  for (const Block& block : manager.blocks) {
    const Form values = plain_values(block.values);
    if (values.is_array() && values.shape().size() != 2) unknown_form();
    const auto parts = split_columns(values);
    const std::int64_t count = values.is_array() ? values.shape()[0] : std::ssize(parts);
    std::ranges::copy(positions_of(block.placement, count), std::back_inserter(positions));
    if (count > 0) blocks.insert(blocks.end(), parts.begin(), parts.end());
  }
  std::vector<std::int64_t> in_order(positions.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  return {{"index", manager.axes[1]},
          {"columns", columns},
          {"blocks", columns.add_tuple(blocks)},
          {"positions",
           positions == in_order ? kNone : add_numbers(columns.draft(), "<i8", positions)}};
}

Draft::Fields series_fields(const Manager& manager, NodeId name) {
  if (manager.axes.size() != 1 || manager.blocks.size() != 1) unknown_form();
  return {{"index", manager.axes[0]},
          {"values", plain_values(manager.blocks[0].values)},
          {"name", name}};
}

/// Takes the values and labels out of a frame's or series' state.
Draft::Fields take_fields(Attributes& state, bool is_series) {
  if (!state.get("_typ").is_text(is_series ? "series" : "dataframe")) unknown_form();
  const Manager manager = read_manager(state.take("_mgr _data"));
  return is_series ? series_fields(manager, state.take_or("_name name")) : frame_fields(manager);
}

void labelled(const Form& value) {
  Draft& draft = value.draft();
  const std::string type = value.class_name();
  Attributes state(value.only_state());
  const Draft::Fields fields = take_fields(state, type == "Series");
  state.drop("_typ _metadata");
  const Form attrs = state.take_or("attrs _attrs");
  const bool has_attrs = !draft.graph().children(attrs).empty();
  const bool unique = Attributes(state.take_or("_flags")).get("allows_duplicate_labels") == kFalse;
  const NodeId rest = !has_attrs && !unique && state.empty()
                          ? kNone
                          : draft.dict({{"attrs", has_attrs ? attrs : draft.dict({})},
                                        {"attributes", state.dict()},
                                        {"unique_labels", boolean(unique)}});
  value.adapt("pandas", type, type == "Series" ? "pandas.series" : "pandas.frame", fields, rest);
}

/// Trust in a subclass then covers just that, and its data is checked as any frame's is.
void subclass(const Form& value) {
  Draft& draft = value.draft();
  Attributes state(value.only_state());
  const bool is_series = state.get("_typ").is_text("series");
  const NodeId plain =
      draft.adapted(draft.global("pandas", is_series ? "Series" : "DataFrame"),
                    is_series ? "pandas.series" : "pandas.frame", take_fields(state, is_series));
  // Older releases list a series' name here as "name", which would hide where it is now.
  state.drop("_metadata");
  draft.adapt(value, value.callee(), "pandas.subclass", {{"plain", plain}}, state.dict());
}

}  // namespace

void add_pandas_frames(Table& table) {
  table.rule<labelled>("pandas pandas.core.frame pandas.core.series", "DataFrame Series");
  table.taken_in("pandas.core.internals pandas.core.internals.managers",
                 "BlockManager SingleBlockManager");
  table.taken_in("pandas._libs.internals", "_unpickle_block");
  table.taken_in("pandas.core.internals.blocks", "new_block");
  table.add("", "", [](Draft& draft, NodeId id) {
    const Form object(draft, id);
    return object.state().is(Kind::Dict) && draft.find(object.state(), "_typ") &&
           Table::attempt(subclass, object);
  });
}

}  // namespace firkin::pickle
