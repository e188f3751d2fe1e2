#pragma once
#include <cstdint>

#include "graph/value_limit.h"
#include "models/budget.h"

namespace firkin::pickle {

/// What is left of the limits of one read, which nested pickles and side files share.
class Budget {
 public:
  explicit Budget(const Limits& limits)
      : limits_(limits), allowed_(ledger_budget(limits)), values_left_(most_values(limits)) {}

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
    if (count > values_left_) [[unlikely]]
      throw_too_many_values(limits_);
    values_left_ -= count;
  }

 private:
  Limits limits_;
  std::uint64_t allowed_;
  std::uint64_t bytes_ = 0;
  std::uint64_t values_left_;
};

}  // namespace firkin::pickle
