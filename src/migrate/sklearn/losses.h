#pragma once
#include "migrate/maker.h"

namespace firkin::migration {

/// An instance of the class `name` in `sklearn._loss.loss`, as 1.1 to 1.8 have it. `parameter` is
/// the number of classes of HalfMultinomialLoss, or the quantile of PinballLoss or HuberLoss.
Part make_loss(const Maker& make, std::string_view name, double parameter = 0);

}  // namespace firkin::migration
