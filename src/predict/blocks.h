#pragma once
#include "predict/matching.h"

namespace firkin::predict {

/// The caller's rows, a block at a time and with the columns in the model's order. Borrows them.
class Blocks {
 public:
  /// Throws InputError, and std::invalid_argument if the parts of `rows` do not fit each other.
  Blocks(const Inputs& inputs, const Rows& rows);

  /// How many rows make a block that stays in the cache.
  std::size_t usual_size() const;
  Table take(std::size_t first, std::size_t count) const;
  /// What to tell the caller of a cell in the block that starts at `first`.
  InputError blame(const BadCell& bad, const Table& block, std::size_t first) const;

 private:
  template <class From, class To>
  void copy(std::span<const From> from, std::size_t first, std::size_t count,
            std::vector<To>& to) const;
  Table take_sparse(const Rows::Sparse& sparse, std::size_t first, std::size_t count) const;

  const Inputs& inputs_;
  const Rows& rows_;
  Sources sources_;
  std::size_t width_;
  NumberType type_;
  std::vector<NumberType> column_types_;
};

}  // namespace firkin::predict
