#include "predict/steps/gaussians.h"

namespace firkin::predict {

Table centred(Table rows, std::span<const double> mean) {
  expect_columns(rows, mean.size());
  for (std::size_t row = 0; row < rows.rows; ++row)
    for_each_stored(rows, row, [&](std::size_t column, double& value) { value -= mean[column]; });
  return rows;
}

Call log_densities(std::vector<Gaussian> all, NumberType type) {
  std::vector<Weights> whitenings;
  whitenings.reserve(all.size());
  for (Gaussian& each : all) whitenings.emplace_back(std::exchange(each.whitening, {}));
  return [all = share(std::move(all)), whitenings = share(std::move(whitenings)),
          type](const Table& rows) {
    Table scores(rows.rows, all->size());
    scores.type = float_type(rows.type, type);
    for (std::size_t i = 0; i < all->size(); ++i) {
      (*whitenings)[i].for_each_row(Weights::Measure::Product, centred(rows, (*all)[i].mean),
                                    [&](std::size_t row, std::span<double> white) {
                                      scores[row][i] = (*all)[i].peak - 0.5 * squared_norm(white);
                                    });
    }
    return scores;
  };
}

}  // namespace firkin::predict
