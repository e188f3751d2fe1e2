#include "models/splines.h"

#include <algorithm>
#include <cmath>

#include "models/elements.h"

namespace firkin {
namespace {

/// FITPACK keeps a spline's basis in arrays of six on the stack.
constexpr std::int64_t kMaxFitpackDegree = 5;

std::vector<double> reals(const Value& array) {
  const Elements elements(array);
  std::vector<double> values(static_cast<std::size_t>(array.shape(1)[0]));
  const auto copy = [&](const auto& column) {
    std::int64_t next = 0;
    for (double& value : values) value = static_cast<double>(column[next++]);
  };
  if (elements.dtype().letter() != 'f') {
    copy(Integers(array));
  } else if (elements.dtype().item_size() == sizeof(float)) {
    copy(elements.as<float>("<f4"));
  } else {
    copy(elements.as<double>("<f8"));
  }
  return values;
}

/// Knots that were extended by a period may be out of order by a rounding error, which does no
/// harm.
void check_order(std::span<const double> knots, std::string_view name) {
  if (knots.empty()) return;
  const double slack = 1e-6 * std::max(std::abs(knots.front()), std::abs(knots.back()));
  for (std::size_t i = 1; i < knots.size(); ++i) {
    if (knots[i] >= knots[i - 1] || knots[i] >= knots[i - 1] - slack) continue;
    invalid("{} is out of order: {} is followed by {}", name, knots[i - 1], knots[i]);
  }
}

/// Returns the number of intervals. The breakpoints may rise or fall.
std::int64_t check_breakpoints(const Value& array, std::size_t fewest) {
  auto points = reals(array);
  if (points.size() < fewest) invalid("{} has only {} points", array.name(), points.size());
  if (points.front() > points.back()) std::ranges::reverse(points);
  check_order(points, array.name());
  return std::ssize(points) - 1;
}

/// Returns the number of coefficients that the knots call for.
std::int64_t check_knots(std::span<const double> knots, std::int64_t degree) {
  if (degree < 0 || degree >= std::ssize(knots) / 2) {
    invalid("{} knots cannot carry a spline of degree {}", knots.size(), degree);
  }
  check_order(knots, "its knot vector");
  return std::ssize(knots) - degree - 1;
}

/// The length of an axis that the coefficients must have.
std::int64_t extent(const Value& array, std::size_t axis) {
  const auto shape = array.shape();
  if (axis >= shape.size()) invalid("{} has only {} dimensions", array.name(), shape.size());
  return shape[axis];
}

void expect_extent(const Value& array, std::size_t axis, std::int64_t expected) {
  if (extent(array, axis) != expected) {
    invalid("{} has {} along axis {} instead of {}", array.name(), extent(array, axis), axis,
            expected);
  }
}

void expect_coefficients(const Value& array, std::int64_t needed) {
  if (extent(array, 0) < needed) {
    invalid("it has {} coefficients, and its knots call for {}", extent(array, 0), needed);
  }
}

/// `axis` is where the result puts the argument's axes, among those that the coefficients add.
void check_axis(const Value& object, std::size_t own_axes) {
  const std::int64_t axis = object["axis"].integer();
  const auto added = static_cast<std::int64_t>(object["c"].shape().size() - own_axes);
  if (axis < -added - 1 || axis > added) invalid("it has no axis {}", axis);
}

/// The constructor may copy the array, and a broadcast one is larger than its file.
void charge_copy(const Value& array) {
  const auto elements = static_cast<std::uint64_t>(std::min(array.size(), INT64_MAX / 8));
  array.ledger().charge(elements * sizeof(double));
}

void check_pieces(const Value& coefficients, const std::vector<Value>& axes) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (extent(coefficients, axis) == 0) invalid("its pieces have no coefficients");
    expect_extent(coefficients, axes.size() + axis, check_breakpoints(axes[axis], 2));
  }
}

std::vector<Value> axes_of(const Value& tuple) {
  auto axes = tuple.items();
  if (axes.empty()) invalid("it has no dimensions");
  return axes;
}

std::int64_t fitpack_degree(const Value& degree) {
  if (degree.integer() > kMaxFitpackDegree) {
    unchecked("FITPACK is not safe with a spline of degree {}", degree.integer());
  }
  return degree.integer();
}

/// The positions in a UnivariateSpline's `_data`.
enum FitPart : std::uint8_t {
  kX = 0,
  kY = 1,
  kWeights = 2,
  kDegree = 5,
  kSmoothing = 6,
  kKnotCount = 7,
  kKnots = 8,
  kCoefficients = 9,
  kResiduals = 11,
  kPointCounts = 12,
};

/// `set_smoothing_factor` resumes the fit, and finds new knots by adding up the stored counts of
/// the points within each interval.
void check_resumable_fit(const Value& fit) {
  const auto x = reals(fit.item(kX));
  check_order(x, "its x");
  const std::int64_t points = std::ssize(x);
  for (const FitPart part : {kY, kWeights}) fit.item(part).expect_shape({points});
  auto knots = reals(fit.item(kKnots));
  for (const FitPart part : {kCoefficients, kResiduals, kPointCounts}) {
    fit.item(part).expect_shape({std::ssize(knots)});
  }
  const std::int64_t used = fit.item(kKnotCount).integer();
  if (used < 0 || used > std::ssize(knots)) invalid("it uses {} of {} knots", used, knots.size());
  knots.resize(static_cast<std::size_t>(used));
  const std::int64_t degree = fitpack_degree(fit.item(kDegree));
  const std::int64_t intervals = check_knots(knots, degree) - degree;

  const Integers counts(fit.item(kPointCounts));
  counts.expect_within(0, points, intervals);
  std::int64_t counted = intervals + 1;
  for (std::int64_t i = 0; i < intervals && counted <= points; ++i) counted += counts[i];
  if (counted > points || intervals + degree > points) {
    invalid("its intervals hold more than its {} points", points);
  }
}

bool is_minus_one(const Value& number) {
  if (number.kind() == Kind::Float) return number.graph().real(number.id()) == -1;
  return number.integer() == -1;
}

}  // namespace

void check_piecewise_polynomial(const Value& polynomial) {
  check_pieces(polynomial["c"], {polynomial["x"]});
  check_axis(polynomial, 2);
}

void check_tensor_polynomial(const Value& polynomial) {
  check_pieces(polynomial["c"], axes_of(polynomial["x"]));
}

void check_spline(const Value& spline) {
  expect_coefficients(spline["c"], check_knots(reals(spline["t"]), spline["k"].integer()));
  check_axis(spline, 1);
}

void check_tensor_spline(const Value& spline) {
  const auto knots = axes_of(spline["t"]);
  const auto degrees = spline["k"].items();
  if (degrees.size() != knots.size()) {
    invalid("it has {} degrees for {} dimensions", degrees.size(), knots.size());
  }
  for (std::size_t axis = 0; axis < knots.size(); ++axis) {
    expect_extent(spline["c"], axis, check_knots(reals(knots[axis]), degrees[axis].integer()));
  }
  // scipy makes a table as large as one cell's coefficients, which the file must have paid for.
  if (spline["c"].size() == 0) unchecked("it has no coefficients");
  charge_copy(spline["c"]);
}

void check_grid_interpolator(const Value& interpolator) {
  const auto axes = axes_of(interpolator["grid"]);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    expect_extent(interpolator["values"], axis, check_breakpoints(axes[axis], 1) + 1);
  }
  charge_copy(interpolator["values"]);
}

void check_smoothing_spline(const Value& spline) {
  const Value curve = spline["_eval_args"];
  curve.item(1).shape(1);
  expect_coefficients(curve.item(1),
                      check_knots(reals(curve.item(0)), fitpack_degree(curve.item(2))));
  const Value fit = spline["_data"];
  // A derivative has no data, and a smoothing factor of -1 marks a fit to fixed knots.
  if (!fit.item(kX).is_none() && !is_minus_one(fit.item(kSmoothing))) check_resumable_fit(fit);
}

void check_surface_spline(const Value& spline) {
  const Value surface = spline["tck"];
  const auto along = [&](std::size_t axis) {
    return check_knots(reals(surface.item(axis)), fitpack_degree(spline["degrees"].item(axis)));
  };
  const std::int64_t rows = along(0);
  const std::int64_t columns = along(1);
  if (surface.item(2).shape(1)[0] / rows < columns) {
    invalid("it has {} coefficients, and its knots call for {} by {}", surface.item(2).size(), rows,
            columns);
  }
}

}  // namespace firkin
