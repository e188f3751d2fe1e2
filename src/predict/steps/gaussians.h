#pragma once
#include "predict/weights.h"

namespace firkin::predict {

/// The logarithm of a weighted normal density.
struct Gaussian {
  Numbers mean;
  /// A row less the mean, times this matrix, has independent values of variance 1.
  Table whitening;
  /// The value at the mean.
  double peak;
};

/// For dense rows, a column for each.
Call log_densities(std::vector<Gaussian> all, NumberType type);

/// `rows` less `mean`, in double precision.
Table centred(Table rows, std::span<const double> mean);

}  // namespace firkin::predict
