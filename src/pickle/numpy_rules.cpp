#include <algorithm>
#include <array>

#include "pickle/arrays.h"
#include "pickle/byte_order.h"
#include "pickle/dtypes.h"
#include "pickle/names.h"
#include "pickle/own_rules.h"
#include "pickle/records.h"

namespace firkin::pickle {
namespace {

bool is_true(const Draft& draft, NodeId id) {
  return id == kTrue || (draft.is(id, Kind::Int) && draft.graph().integer(id) != 0);
}

/// The positions in an array's state. A masked array's has the last two as well.
enum State : std::uint8_t { kVersion, kShape, kDType, kFortran, kData, kMask, kFillValue };

/// The state, if the object has nothing else and it is a tuple of `size` that starts as numpy's.
std::optional<std::vector<NodeId>> array_state(Draft& draft, const ObjectNode& call,
                                               std::size_t size) {
  auto state = draft.parts(call.state);
  if (!draft.is(call.state, Kind::Tuple) || state.size() != size ||
      !draft.is(state[kVersion], Kind::Int) || call.items != kNone || call.entries != kNone ||
      call.setter != kNone) {
    return std::nullopt;
  }
  return state;
}

ArrayHead head_of(Draft& draft, const std::vector<NodeId>& state) {
  return {draft, state[kDType], state[kShape], is_true(draft, state[kFortran])};
}

/// `_reconstruct(cls, (0,), b"b")` makes an empty array, which its state then fills.
bool reconstruct(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto args = draft.parts(call.args);
  if (call.how != How::Call || args.size() != 3) return false;
  if (const auto state = array_state(draft, call, kMask)) {
    const NodeId array = add_pickled_array(draft, head_of(draft, *state), (*state)[kData]);
    draft.replace(id, view_as(draft, in_native_order(draft, array, false), args[0]));
    return true;
  }
  if (draft.is_global(args[0], "numpy", "ndarray"))
    throw_bad_pickle("an array has a state of an unknown layout");
  // A subclass with a state of its own has a __setstate__ of its own, and needs trust.
  draft.remake(id, How::View, args[0], {add_array(draft, "|i1", {0}, "")});
  return true;
}

/// `_frombuffer(data, dtype, shape, order)`, and for the order "K" the axes to transpose by.
bool from_buffer(Draft& draft, NodeId id) {
  const Graph& graph = draft.graph();
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() < 4 || args.size() > 5) return false;
  ArrayHead head(draft, args[1], args[2], graph.is_text(args[3], "F"));
  if (graph.is_text(args[3], "K") && args.size() == 5 && args[4] != kNone) {
    const auto stored = draft.parts(args[2]);
    std::vector<std::size_t> order;
    for (const NodeId axis : draft.parts(args[4])) {
      order.push_back(draft.is(axis, Kind::Int) ? static_cast<std::size_t>(graph.integer(axis))
                                                : SIZE_MAX);
    }
    if (!std::ranges::is_permutation(order, head.axes))
      throw_bad_pickle("an array's axes are not in any order");
    std::vector<NodeId> extents;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      extents.push_back(stored[order[axis]]);
      head.axes[order[axis]] = axis;
    }
    head.shape = draft.tuple(extents);
  } else if (!graph.is_text(args[3], "C") && !graph.is_text(args[3], "F")) {
    throw_bad_pickle("an array has an unknown order");
  }
  head.read_only = draft.is(args[0], Kind::Bytes);
  draft.replace(id, add_pickled_array(draft, head, args[0]));
  return true;
}

/// `scalar(dtype, bytes)`. A row that holds objects has an array in place of the bytes.
bool scalar(Draft& draft, NodeId id) {
  const Graph& graph = draft.graph();
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() != 2 || !draft.is(args[0], Kind::DType)) return false;
  if (const auto bytes = draft.bytes(args[1])) {
    draft.replace(id, add_scalar(draft, args[0], std::string(*bytes)));
    return true;
  }
  const DTypeNode dtype(graph, args[0]);
  if (!dtype.is_structured() || !dtype.has(DTypeNode::kHoldsObjects)) {
    throw_bad_pickle("a scalar's data is not bytes");
  }
  const NodeId row = draft.is(args[1], Kind::Tuple)
                         ? add_array_of(draft, {draft, args[0], draft.tuple({})}, {args[1]})
                         : args[1];
  draft.adapt(id, draft.global("numpy", dtype.has(DTypeNode::kRecord) ? "record" : "void"),
              "numpy.record", {{"row", row}});
  return true;
}

/// `_mareconstruct(cls, class of the data, (0,), "b")`
bool masked_array(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto args = draft.parts(call.args);
  const auto state = array_state(draft, call, kFillValue + 1);
  if (call.how != How::Call || args.size() != 4 || !state) return false;
  const ArrayHead head = head_of(draft, *state);
  const NodeId plain =
      in_native_order(draft, add_pickled_array(draft, head, (*state)[kData]), false);
  const NodeId data = view_as(draft, plain, args[1]);
  ArrayHead flags(draft, add_mask_dtype(draft, head.dtype), head.shape);
  flags.axes = head.axes;
  const NodeId mask = add_pickled_array(draft, flags, (*state)[kMask]);
  draft.adapt(id, args[0], "numpy.masked_array",
              {{"data", data},
               {"mask", mask},
               {"fill_value", (*state)[kFillValue]},
               {"hard_mask", kFalse}});
  return true;
}

/// Before 1.20, numpy gave a ufunc's home as the first module in which it found it. These have none
/// of their own under one of numpy's names, as scipy.special has.
bool may_hold_numpy_ufunc(std::string_view module) {
  constexpr auto kImporters = std::to_array<std::string_view>(
      {"__main__", "__mp_main__", "matplotlib", "numpy", "pandas", "pylab", "scipy", "sklearn"});
  return !module.starts_with("scipy.special") &&
         std::ranges::count(kImporters, module.substr(0, module.find('.'))) != 0;
}

/// `_ufunc_reconstruct(module, name)` imports a name.
bool ufunc(Draft& draft, NodeId id) {
  const auto args = draft.args(id);
  if (!draft.is_bare(id) || args.size() != 2) return false;
  const std::string module(draft.text(args[0]).value_or("").substr(0, Graph::kLongText));
  const std::string name(draft.text(args[1]).value_or("").substr(0, Graph::kLongText));
  if (!is_global_name(module, name)) return false;
  Name present = present_name({"numpy.core.umath", name}, 3);
  if (!may_hold_numpy_ufunc(module) || present.module == "numpy.core.umath")
    present = present_name({module, name}, 3);
  draft.replace(id, draft.global(present.module, present.name));
  return true;
}

constexpr auto kRules = std::to_array<Rule>({
    {"numpy", "dtype", rewrite_dtype},
    {"numpy", "memmap", nullptr},
    {"numpy", "record", nullptr},
    {"numpy._core", "_ufunc_reconstruct", ufunc},
    {"numpy._core._internal", "_convert_to_stringdtype_kwargs", rewrite_string_dtype},
    {"numpy._core.multiarray", "_reconstruct", reconstruct},
    {"numpy._core.multiarray", "scalar", scalar},
    {"numpy._core.numeric", "_frombuffer", from_buffer},
    {"numpy.ma.core", "_mareconstruct", masked_array},
});

}  // namespace

std::span<const Rule> numpy_rules() { return kRules; }

}  // namespace firkin::pickle
