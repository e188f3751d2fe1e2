#include <cfloat>
#include <numbers>
#include <version>

#include "predict/scores.h"
#include "predict/weights.h"

namespace firkin::predict {
namespace {

/// The kernel of the squared distances, once each feature is divided by its length scale.
template <class Function>
Call stationary(const Table& points, const Numbers& scales, const Function& function) {
  const auto scaled = [scales](Table rows) {
    for (std::size_t row = 0; row < rows.rows; ++row)
      for_each_stored(rows, row, [&](std::size_t column, double& it) { it /= scales[column]; });
    return rows;
  };
  return [=, known = share(Weights::of_rows(scaled(points)))](const Table& rows) {
    return mapped(known->measure(Weights::Measure::SquaredDistance, scaled(rows)), function);
  };
}

std::function<double(double)> matern(double nu) {
  if (nu == 0.5) return [](double square) { return std::exp(-std::sqrt(square)); };
  if (nu == kInfinity) return [](double square) { return std::exp(-square / 2); };
  if (nu == 1.5 || nu == 2.5) {
    return [nu](double square) {
      const double x = std::sqrt(2 * nu * square);
      return (1 + x + (nu == 2.5 ? x * x / 3 : 0)) * std::exp(-x);
    };
  }
#ifdef __cpp_lib_math_special_functions
  if (nu > 0 && nu < 100) {
    return [nu, factor = std::exp2(1 - nu) / std::tgamma(nu)](double square) {
      constexpr double kVanishes = 1000;
      const double x = std::sqrt(2 * nu) * (square == 0 ? DBL_EPSILON : std::sqrt(square));
      return x < kVanishes ? factor * std::pow(x, nu) * std::cyl_bessel_k(nu, x) : 0;
    };
  }
#endif
  unchecked("a Matern kernel with nu={} has no native form", nu);
}

Call simple_kernel(const std::string& name, const Value& kernel, const Table& points) {
  const Numbers ones(points.columns, 1);
  if (name == "ConstantKernel" || name == "WhiteKernel") {
    // Noise is shared by no two rows.
    const double value = name == "WhiteKernel" ? 0 : real(kernel["constant_value"]);
    return [=, count = points.rows](const Table& rows) { return Table(rows.rows, count, value); };
  }
  if (name == "DotProduct") {
    const double sigma = real(kernel["sigma_0"]);
    return affine(Weights::of_rows(points), Numbers(points.rows, sigma * sigma));
  }
  if (name == "RBF" || name == "Matern") {
    return stationary(points, spread(kernel["length_scale"], points.columns),
                      matern(name == "RBF" ? kInfinity : real(kernel["nu"])));
  }
  if (name == "RationalQuadratic") {
    const double alpha = real(kernel["alpha"]), length = real(kernel["length_scale"]);
    return stationary(points, ones, [=](double it) {
      return std::pow(1 + it / (2 * alpha * length * length), -alpha);
    });
  }
  if (name != "ExpSineSquared") unchecked("its kernel {} has no native form", name);
  const double period = real(kernel["periodicity"]), length = real(kernel["length_scale"]);
  return stationary(points, ones, [=](double square) {
    const double wave = std::sin(std::numbers::pi / period * std::sqrt(square)) / length;
    return std::exp(-2 * wave * wave);
  });
}

/// Gives the covariance of each row with each of `points`. `parts` bounds a kernel's size.
Call covariance(const Value& kernel, const Table& points, int& parts) {
  if (--parts < 0) unchecked("its kernel has too many parts");
  kernel.ledger().charge(points.values.size() * sizeof(double));
  const std::string name = class_of(kernel);
  if (name == "Exponentiation") {
    return then_each(covariance(kernel["kernel"], points, parts),
                     [power = real(kernel["exponent"])](double it) { return std::pow(it, power); });
  }
  if (name != "Sum" && name != "Product") return simple_kernel(name, kernel, points);
  const Call first = covariance(kernel["k1"], points, parts),
             second = covariance(kernel["k2"], points, parts);
  return [=, adds = name == "Sum"](const Table& rows) {
    Table values = first(rows);
    const Table other = second(rows);
    for (std::size_t i = 0; i < values.values.size(); ++i)
      values.values[i] =
          adds ? values.values[i] + other.values[i] : values.values[i] * other.values[i];
    return values;
  };
}

Step regressor(Lowering& /*lowering*/, const Value& estimator) {
  if (!estimator["X_train_"].is_array()) unchecked("it was not fitted on an array");
  const Table points = with_type(matrix(estimator["X_train_"]), NumberType::Float64);
  const auto weights = share(Weights(targets(estimator["alpha_"], points.rows)));
  const Numbers scales = spread(estimator["_y_train_std"], weights->count());
  const Numbers means = spread(estimator["_y_train_mean"], weights->count());
  const bool keeps_column =
      answers_before(estimator, 1, 1) && estimator["alpha_"].shape().size() == 2;
  int parts = 256;
  Step step(points.columns, kFiniteDense);
  step.predict =
      then(covariance(estimator["kernel_"], points, parts), [=](const Table& covariances) {
        Table values = weights->measure(Weights::Measure::Product, covariances);
        for (std::size_t row = 0; row < values.rows; ++row)
          for_each_stored(values, row,
                          [&](std::size_t i, double& it) { it = scales[i] * it + means[i]; });
        return keeps_column ? values : flattened(std::move(values));
      });
  return step;
}

}  // namespace

Rules gaussian_process_rules() {
  return {{"GaussianProcessRegressor PinnedGaussianProcessRegressor", regressor}};
}

}  // namespace firkin::predict
