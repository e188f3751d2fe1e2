#include "pickle/joblib.h"

#include <algorithm>
#include <array>

#include "pickle/arrays.h"
#include "pickle/byte_order.h"
#include "pickle/dtypes.h"
#include "pickle/machine.h"
#include "pickle/npy.h"
#include "pickle/own_rules.h"
#include "pickle/side_files.h"

namespace firkin::pickle {
namespace {

constexpr auto kWrappers = std::to_array<Rule>({
    {"joblib.numpy_pickle", "NumpyArrayWrapper", nullptr},
    {"joblib.numpy_pickle", "NDArrayWrapper", nullptr},
    {"joblib.numpy_pickle", "ZNDArrayWrapper", nullptr},
    {"sklearn.externals.joblib.numpy_pickle", "NumpyArrayWrapper", nullptr},
    {"sklearn.externals.joblib.numpy_pickle", "NDArrayWrapper", nullptr},
    {"sklearn.externals.joblib.numpy_pickle", "ZNDArrayWrapper", nullptr},
});

NodeId attribute(Draft& draft, NodeId state, std::string_view name) {
  const auto found = draft.is(state, Kind::Dict) ? draft.find(state, name) : std::nullopt;
  if (!found) throw_bad_pickle("joblib's record of an array lacks its " + std::string(name));
  return *found;
}

NodeId read_inline(Reading& reading, Input& input, NodeId state) {
  Draft& draft = reading.draft;
  reading.clues.joblib_inline_arrays = true;
  const auto alignment = draft.find(state, "numpy_array_alignment_bytes");
  reading.clues.joblib_padding |= alignment.has_value();
  const NodeId dtype = attribute(draft, state, "dtype");
  if (draft.is_object(dtype, "numpy._core._internal", "_convert_to_stringdtype_kwargs")) {
    rewrite_string_dtype(draft, dtype);
  }
  const ArrayHead head(draft, dtype, attribute(draft, state, "shape"),
                       draft.graph().is_text(attribute(draft, state, "order"), "F"));
  // This pickle is of the whole array, with its class.
  if (head.holds_objects) return Machine(reading, input).run();

  if (alignment.value_or(kNone) != kNone) {
    const std::string_view padding = input.take(input.fixed<std::uint8_t>());
    if (padding.find_first_not_of('\xff') != std::string_view::npos) {
      throw_bad_pickle("the padding before an array is not joblib's");
    }
  }
  const NodeId array = add_array(draft, head, input.take_buffer(head.bytes));
  return view_as(draft, in_native_order(draft, array, true), attribute(draft, state, "subclass"));
}

/// The wrapper has the arguments and state of numpy's own reducer, less the data.
NodeId read_compressed(Reading& reading, Input& side, NodeId state) {
  Draft& draft = reading.draft;
  const auto args = draft.parts(attribute(draft, state, "init_args"));
  const auto parts = draft.parts(attribute(draft, state, "state"));
  if (args.size() != 3 || parts.size() != 4)
    throw_bad_pickle("joblib's record of an array is malformed");
  const ArrayHead head(draft, parts[2], parts[1], parts[3] == kTrue);
  const NodeId array = add_array(draft, head, side.take_buffer(head.bytes));
  return view_as(draft, in_native_order(draft, array, true), args[0]);
}

}  // namespace

std::span<const Rule> joblib_rules() { return kWrappers; }

bool is_array_wrapper(const Draft& draft, NodeId id) {
  return std::ranges::any_of(
      kWrappers, [&](const Rule& rule) { return draft.is_object(id, rule.module, rule.name); });
}

NodeId read_wrapped_array(Reading& reading, Input& input, NodeId wrapper) {
  Draft& draft = reading.draft;
  const ObjectNode object(draft.graph(), wrapper);
  const GlobalNode type(draft.graph(), object.callee);
  reading.clues.joblib_module = type.module;
  if (type.name == "NumpyArrayWrapper") return read_inline(reading, input, object.state);

  const bool compressed = type.name == "ZNDArrayWrapper";
  const NodeId name = attribute(draft, object.state, "filename");
  if (!has_text(draft.graph().kind(name))) throw_bad_pickle("a side file has no name");
  return read_side_file(reading, std::string(draft.graph().text(name)), [&](Input& side) {
    if (compressed) return read_compressed(reading, side, object.state);
    const NodeId array = in_native_order(draft, read_npy(reading, side), true);
    const NodeId subclass = draft.find(object.state, "subclass").value_or(kNone);
    return subclass == kNone ? array : view_as(draft, array, subclass);
  });
}

}  // namespace firkin::pickle
