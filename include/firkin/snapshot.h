#pragma once
#include "firkin/graph.h"

namespace firkin {

/// Copies graphs that borrow their arrays, so that the arrays may change while the copy is written.
/// Use it from one thread at a time.
class Snapshots {
 public:
  /// The same graph, with bytes of its own. Fresh pages cost more than the copy does, so the memory
  /// of the last snapshot is used again if that has been destroyed. A forked child must not read a
  /// snapshot that its parent took.
  Graph take(const Graph& graph);

 private:
  Memory room_for(std::size_t size);

  Memory kept_;
};

}  // namespace firkin
