#pragma once
#include "pickle/draft.h"

namespace firkin::pickle {

/// `array`, which was just made, with its big-endian numbers swapped. numpy does that to an array
/// of plain numbers when it is unpickled, and joblib also to a struct whose fields all need it.
NodeId in_native_order(Draft& draft, NodeId array, bool structs_too);

}  // namespace firkin::pickle
