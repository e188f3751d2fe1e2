#pragma once
#include <algorithm>
#include <cstdint>

#include "firkin/limits.h"

namespace firkin::pickle {

/// What is left of the limits of one read, which nested pickles and side files share.
class Budget {
 public:
  Budget(const Limits& limits, std::uint64_t file_size)
      : limits_(limits),
        allowed_(limits.max_bytes != 0 ? limits.max_bytes
                                       : std::max(std::uint64_t{16} << 30, file_size * 1000)) {}

  const Limits& limits() const { return limits_; }
  std::uint64_t bytes_left() const { return allowed_ - bytes_; }

  /// Accounts for bytes that are about to be read, decompressed or copied.
  void spend_bytes(std::uint64_t count) {
    if (count > bytes_left()) [[unlikely]] {
      throw_over_limit("the model is too large once it is unpacked", "max_bytes", allowed_);
    }
    bytes_ += count;
  }

  /// Accounts for values, or for references to them.
  void spend_values(std::uint64_t count) {
    if (count > limits_.max_nodes - values_) [[unlikely]] {
      throw_over_limit("the model has too many values", "max_nodes", limits_.max_nodes);
    }
    values_ += count;
  }

 private:
  Limits limits_;
  std::uint64_t allowed_;
  std::uint64_t bytes_ = 0;
  std::uint64_t values_ = 0;
};

}  // namespace firkin::pickle
