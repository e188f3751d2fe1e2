#pragma once
#include "models/number_kind.h"
#include "models/value.h"

namespace firkin {

/// An array or a tensor somewhere in a model.
struct Weight {
  /// Its keys, positions and attributes joined by dots, as in PyTorch's `state_dict`. Not
  /// printable.
  std::string name;
  /// An Array whose elements are the values as they stand. Nothing for one of objects, and for a
  /// tensor that is sparse, quantized, conjugated or without data.
  std::optional<Value> array;
  /// A tensor's name for its items, for NumberKind. Empty for an array.
  std::string_view element;

  NumberKind kind() const {
    return {array->graph(), ArrayNode(array->graph(), array->id()).dtype().id(), element};
  }
};

/// In the order of the model. Reads no array data. Throws LimitError.
std::vector<Weight> list_weights(const Value& model);

}  // namespace firkin
