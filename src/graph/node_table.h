#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include "firkin/graph.h"

namespace firkin {

/// Finds nodes by a hash of whatever they were made from. It holds eight bytes an entry, and leaves
/// the keys with the caller, which matters when a model has millions of strings.
class NodeTable {
 public:
  /// The node under `hash` for which `is_match(node)` holds; if there is none, stores `make()`.
  template <class IsMatch, class Make>
  NodeId find_or_add(std::uint64_t hash, IsMatch is_match, Make make) {
    if (2 * count_ >= slots_.size()) grow();
    const auto code = static_cast<std::uint32_t>((hash * 0x9e3779b97f4a7c15U) >> 32);
    std::size_t at = home(code);
    for (; slots_[at].id != kNone; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].code == code && is_match(slots_[at].id)) return slots_[at].id;
    }
    slots_[at] = {code, make()};
    ++count_;
    return slots_[at].id;
  }

 private:
  struct Slot {
    std::uint32_t code = 0;
    NodeId id = kNone;
  };

  // The top bits choose the slot, so that growing walks both tables in order.
  std::size_t home(std::uint32_t code) const { return (std::uint64_t{code} * slots_.size()) >> 32; }

  void grow() {
    const std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(256, 4 * count_)));
    for (const Slot& slot : old) {
      if (slot.id == kNone) continue;
      std::size_t at = home(slot.code);
      while (slots_[at].id != kNone) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace firkin
