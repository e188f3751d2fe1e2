#pragma once
#include <string>

#include "firkin/nodes.h"

namespace firkin {

/// What the items of an array are, whichever library made it.
struct NumberKind {
  /// `element` is the name that a tensor gives to items that numpy sees as opaque.
  NumberKind(const Graph& graph, NodeId dtype, std::string_view element = "");

  /// Printable, such as "float32" or "bfloat16".
  std::string name;
  /// Null unless they are real numbers, in this machine's byte order.
  double (*read)(const std::byte*) = nullptr;
};

}  // namespace firkin
