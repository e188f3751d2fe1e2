#pragma once
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "firkin/nodes.h"

namespace firkin {

/// The bytes that an array of this shape takes. Nothing unless `shape` is a Tuple of at most 64
/// integers, none negative, whose product numpy could address even with its zeros left out.
std::optional<std::uint64_t> checked_byte_count(const Graph& graph, NodeId shape,
                                                std::uint64_t item_size);

/// The part of `check_well_formed` that recomputes what each dtype says about itself.
class DTypeChecker {
 public:
  explicit DTypeChecker(const Graph& graph) : graph_(graph) {}
  void check(NodeId id) { measure(id, 0); }

 private:
  struct Measure {
    std::uint64_t parts = 1;  ///< Fields at every level, a shared one counted each time.
    std::uint32_t height = 0;
    bool holds_objects = false;
  };

  Measure measure(NodeId id, std::uint32_t depth);
  Measure measure_fields(const DTypeNode& dtype, std::uint32_t depth);

  const Graph& graph_;
  std::unordered_map<NodeId, Measure> checked_;
};

}  // namespace firkin
