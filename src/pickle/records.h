#pragma once
#include <vector>

#include "pickle/arrays.h"

// numpy pickles an array of structs that hold objects as a list of tuples of Python values, where
// the graph has one array for each field.

namespace firkin::pickle {

/// The arrays for the fields of `head`'s dtype, from one tuple for each element.
std::vector<NodeId> add_columns(Draft& draft, const ArrayHead& head,
                                const std::vector<NodeId>& rows);

/// Python values as the bytes of a dtype that holds no objects.
Memory pack_items(Draft& draft, NodeId dtype, const std::vector<NodeId>& items);

/// The dtype of a masked array's mask: `dtype` with a bool for each of its fields.
NodeId add_mask_dtype(Draft& draft, NodeId dtype);

}  // namespace firkin::pickle
