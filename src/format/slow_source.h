#pragma once
#include <cstdint>
#include <span>

#include "firkin/io.h"

namespace firkin {

/// A source for which each request is dear. A reader says what it is about to read, so that ranges
/// are fetched side by side, and so that only its own thread ever waits for them.
class SlowSource : public Source {
 public:
  struct Range {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t end() const { return offset + size; }
  };

  /// Fetches as many of the first ranges as fit in a bounded memory, and returns how many, which
  /// is at least one. Until the next call, reading them sends no request.
  virtual std::size_t prepare(std::span<const Range> upcoming) const = 0;
};

}  // namespace firkin
