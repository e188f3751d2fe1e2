#pragma once
#include "predict/step.h"

namespace firkin::predict {

/// A set of vectors, such as a layer's units or a model's support vectors, laid out so that rows
/// can be compared with all of them at once. Rows may be dense or sparse, and must have `features`
/// columns. A row's result does not depend on the other rows.
class Weights {
 public:
  enum class Measure : std::uint8_t { Product, SquaredDistance };
  using Visit = std::function<void(std::size_t row, std::span<double> measures)>;

  /// One vector in each column.
  explicit Weights(Table by_feature);
  /// One vector in each row.
  static Weights of_rows(const Table& vectors) { return Weights(transposed(vectors)); }

  std::size_t features() const { return by_feature_.rows; }
  std::size_t count() const { return by_feature_.columns; }
  NumberType type() const { return by_feature_.type; }
  const Numbers& squared_norms() const { return squared_norms_; }

  /// In double precision, whatever the types.
  Table measure(Measure measure, const Table& rows) const;
  /// The same a few rows at a time, for when there are many vectors.
  void for_each_row(Measure measure, const Table& rows, const Visit& visit) const;

 private:
  /// `out` starts as zeros.
  void fill(Measure measure, const Table& rows, std::size_t first, Table& out) const;

  Table by_feature_;
  Numbers squared_norms_;
};

double squared_norm(std::span<const double> values);

/// The products with `weights`, plus one `bias` for each vector, in the type that numpy would give.
Call affine(Weights weights, Numbers bias);

}  // namespace firkin::predict
