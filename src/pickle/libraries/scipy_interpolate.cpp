#include <cmath>

#include "pickle/libraries/libraries.h"

namespace firkin::pickle {
namespace {

/// scipy 1.17 made the arrays private, and 1.18 moved everything into a delegate.
Attributes spline_attributes(const Form& spline) {
  Form saved = spline.only_state();
  const Form delegate =
      saved.is(Kind::Tuple) ? saved.items(2, 2)[0] : Attributes(saved).get("_delegate_to");
  if (delegate.is_a("scipy", "_BPoly _BSpline _PPoly")) saved = delegate.only_state();
  Attributes state(saved);
  state.drop("_asarray _delegate_to");
  for (const std::string name : {"c", "t", "x", "grid", "values"}) state.rename("_" + name, name);
  return state;
}

void adapt_with(const Form& value, NodeId type, std::string_view via, std::string_view names,
                Attributes& state) {
  Draft::Fields fields;
  for (const auto name : split_words(names)) fields.emplace_back(name, state.take(name));
  value.draft().adapt(value, type, via, fields, state.dict_or_none());
}

void piecewise(const Form& value) {
  Attributes state = spline_attributes(value);
  adapt_with(value, value.callee(), "scipy_interpolate.piecewise", "c x extrapolate axis", state);
}

/// Whether each piece ends at the value at which the next begins, in one basis or the other.
bool is_continuous(const Attributes& state, bool in_bernstein_basis) {
  const auto shape = state.get("c").shape();
  const auto c = state.get("c").reals();
  const auto x = state.get("x").reals();
  if (shape.size() < 2 || c.empty() || shape[1] + 1 != std::ssize(x)) unknown_form();
  const std::size_t row = c.size() / static_cast<std::size_t>(shape[0]);
  const std::size_t outputs = row / (x.size() - 1);
  const std::size_t last = c.size() - row;
  for (std::size_t i = 0; i + outputs < row; ++i) {
    const double width = x[i / outputs + 1] - x[i / outputs];
    double end = 0;
    double scale = 0;
    for (std::size_t k = i; k < c.size(); k += row) {
      end = in_bernstein_basis ? c[k] : end * width + c[k];
      scale = scale * (in_bernstein_basis ? 1 : std::abs(width)) + std::abs(c[k]);
    }
    const double next = c[(in_bernstein_basis ? 0 : last) + i + outputs];
    if (!(std::abs(end - next) <= 1e-10 * scale)) return false;
  }
  return true;
}

/// Until scipy 1.3 its coefficients were Bernstein's, under the very same names.
void monotone_cubic(const Form& value) {
  NodeId type = value.callee();
  const bool is_recent = value.state().is(Kind::Dict) || Attributes(value.state()).has("_c");
  Attributes state = spline_attributes(value);
  if (!is_recent) {
    const bool is_bernstein = is_continuous(state, true);
    if (is_bernstein == is_continuous(state, false)) unknown_form();
    if (is_bernstein) type = value.draft().global("scipy.interpolate._interpolate", "BPoly");
  }
  adapt_with(value, type, "scipy_interpolate.piecewise", "c x extrapolate axis", state);
}

void spline(const Form& value) {
  Attributes state = spline_attributes(value);
  adapt_with(value, value.callee(), "scipy_interpolate.spline", "t c k extrapolate axis", state);
}

/// Later releases keep the knots of every axis in one padded matrix.
void tensor_spline(const Form& value) {
  Attributes state = spline_attributes(value);
  if (const auto counts = state.take_any("_len_t")) {
    const auto lengths = counts->integers();
    const auto shape = state.get("t").shape();
    const auto padded = state.get("t").reals();
    if (shape.size() != 2 || shape[0] != std::ssize(lengths)) unknown_form();
    std::vector<NodeId> knots;
    std::vector<NodeId> degrees;
    for (const std::int64_t length : lengths) {
      if (length < 0 || length > shape[1]) unknown_form();
      const auto first = padded.begin() + std::ssize(knots) * shape[1];
      knots.push_back(add_numbers(value.draft(), "<f8", std::vector(first, first + length)));
    }
    for (const std::int64_t degree : state.take("_k").integers())
      degrees.push_back(value.add_int(degree));
    state.set("t", value.draft().tuple(knots));
    state.set("k", value.draft().tuple(degrees));
  }
  state.drop("_indices_k1d");
  adapt_with(value, value.callee(), "scipy_interpolate.tensor_spline", "t c k extrapolate", state);
}

void grid(const Form& value) {
  Attributes state = spline_attributes(value);
  state.drop("_descending_dimensions");
  state.set("spline", state.take_or("_spline"));
  state.set("writeable", kTrue);
  adapt_with(value, value.callee(), "scipy_interpolate.grid",
             "grid values method bounds_error fill_value spline writeable", state);
}

void radial_basis(const Form& value) {
  const Form saved = value.only_state();
  Attributes state(saved.is(Kind::Dict) ? saved : value.at(kNone));
  const auto name_each = [&](const Form& values, std::string_view words) {
    const auto names = split_words(words);
    const auto items = values.items(names.size(), names.size());
    for (std::size_t i = 0; i < names.size(); ++i) state.set(names[i], items[i]);
  };
  if (!saved.is(Kind::Dict)) {
    const auto parts = saved.items(2, 2);
    name_each(parts[0], "y d d_shape d_dtype neighbors smoothing kernel epsilon powers");
    name_each(parts[1], state.get("neighbors").is_none() ? "_shift _scale _coeffs" : "_tree");
  }
  for (const auto name : {"_shift", "_scale", "_coeffs", "_tree"}) state.set_default(name, kNone);
  adapt_with(
      value, value.callee(), "scipy_interpolate.radial_basis",
      "y d d_shape d_dtype neighbors smoothing kernel epsilon powers _shift _scale _coeffs _tree",
      state);
}

/// FITPACK's work space was pickled with whatever lay in memory. Zeros tell it to start afresh.
void smoothing_spline(const Form& value) {
  constexpr std::size_t kKnots = 8, kResiduals = 11, kPointCounts = 12;
  Attributes state(value.only_state());
  auto fit = state.get("_data").items(14, 14);
  if (!fit[0].is_none()) {
    const std::size_t size = fit[kKnots].reals().size();
    fit[kResiduals] = value.at(add_numbers(value.draft(), "<f8", std::vector<double>(size)));
    fit[kPointCounts] =
        value.at(add_numbers(value.draft(), "<i4", std::vector<std::int32_t>(size)));
    state.set("_data", value.add_tuple(fit));
  }
  adapt_with(value, value.callee(), "scipy_interpolate.smoothing_spline", "_eval_args ext _data",
             state);
}

/// Before scipy 1.6, "nearest" rounded halves down and had no choice.
void one_dimensional(const Form& value) {
  const auto parts = value.only_state().items(2, 2);
  Attributes state(parts[0]);
  if (!state.has("x_bds") || state.has("_side")) return;
  state.set("_side", value.add_text("left"));
  value.graph().set_child(value, ObjectNode::kState, value.draft().tuple({state.dict(), parts[1]}));
}

void legacy_radial_basis(const Form& value) {
  Attributes state(value.only_state());
  state.set_default("_target_dim", value.add_int(1));
  if (state.get("norm").is_a("scipy", "Rbf._euclidean_norm"))
    state.set("norm", value.add_text("euclidean"));
  state.store_in(value);
}

/// Its values changed in scipy 1.2. The nearest mark of that is the `good` that triangulations
/// gained in 1.3.
void clough_tocher(const Form& value) {
  if (Attributes(value.only_state()).get("tri").field("good").is_none()) {
    refuse("scipy before 1.3", "most of those releases evaluate it differently");
  }
}

}  // namespace

void add_scipy_interpolate(Table& table) {
  constexpr std::string_view kInterpolate = "scipy.interpolate._interpolate";
  table.move("scipy.interpolate.interpolate", "", kInterpolate);
  table.move("scipy.interpolate.interpolate scipy.interpolate._interpolate",
             "RegularGridInterpolator", "scipy.interpolate._rgi");
  table.move("scipy.interpolate.fitpack2", "", "scipy.interpolate._fitpack2");
  table.move("scipy.interpolate.ndgriddata", "", "scipy.interpolate._ndgriddata");
  table.move("scipy.interpolate.polyint", "", "scipy.interpolate._polyint");
  table.move("scipy.interpolate.rbf", "", "scipy.interpolate._rbf");
  table.move("scipy.interpolate._monotone", "", "scipy.interpolate._cubic");
  table.taken_in(
      "scipy._lib.array_api_compat.numpy._aliases scipy._external.array_api_compat.numpy._aliases",
      "asarray");
  table.taken_in(kInterpolate, "_BPoly _PPoly");
  table.taken_in("scipy.interpolate._bsplines", "_BSpline");

  table.rule<piecewise>(kInterpolate, "BPoly PPoly");
  table.rule<piecewise>("scipy.interpolate._cubic",
                        "Akima1DInterpolator CubicHermiteSpline CubicSpline");
  table.rule<monotone_cubic>("scipy.interpolate._cubic", "PchipInterpolator");
  table.rule<spline>("scipy.interpolate._bsplines", "BSpline");
  table.rule<tensor_spline>("scipy.interpolate._ndbspline", "NdBSpline");
  table.rule<grid>("scipy.interpolate._rgi", "RegularGridInterpolator");
  table.rule<radial_basis>("scipy.interpolate._rbfinterp", "RBFInterpolator");
  table.rule<smoothing_spline>("scipy.interpolate._fitpack2",
                               "InterpolatedUnivariateSpline LSQUnivariateSpline UnivariateSpline");
  table.rule<one_dimensional>(kInterpolate, "interp1d");
  table.rule<clough_tocher>("scipy.interpolate.interpnd", "CloughTocher2DInterpolator");
  table.rule<legacy_radial_basis>("scipy.interpolate._rbf", "Rbf");
}

}  // namespace firkin::pickle
