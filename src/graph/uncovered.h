#pragma once
#include "firkin/graph.h"

namespace firkin {

/// Drops the bytes of buffers that no array covers, as a capture would. A torch.save file holds
/// the whole storage under even the smallest view. Each such buffer is read into memory.
void drop_uncovered_bytes(Graph& graph);

}  // namespace firkin
