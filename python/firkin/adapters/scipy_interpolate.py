"""Interpolators whose private state differs between releases. Nothing is fitted again on a load."""

from typing import Any

import numpy as np
from scipy import interpolate

from firkin.adapters.scipy_common import AttributeAdapter

# How one release or another remembers which array library it was given.
_NAMESPACE = "_asarray _xp _xp_internal _delegate_to"


class PiecewiseAdapter(AttributeAdapter):
    name = "scipy_interpolate.piecewise"
    types = (interpolate.PPoly, interpolate.BPoly)
    saved, derived = "c x extrapolate axis", f"_c _x {_NAMESPACE}"

    def make(self, cls: Any, **fields: Any) -> Any:
        # Not `construct_fast`, which in scipy 1.18 makes a BPoly that evaluates as a PPoly.
        base = interpolate.BPoly if issubclass(cls, interpolate.BPoly) else interpolate.PPoly
        made = object.__new__(cls)
        base.__init__(made, np.zeros((1, 1)), np.arange(2.0))
        for name, item in fields.items():
            setattr(made, name, item)
        return made


class SplineAdapter(AttributeAdapter):
    name = "scipy_interpolate.spline"
    types = (interpolate.BSpline,)
    saved, derived = "t c k extrapolate axis", f"_c _t {_NAMESPACE}"

    def make(self, cls: Any, **fields: Any) -> Any:
        # The constructor would refuse the knots that SplineTransformer gives a constant feature.
        return cls.construct_fast(**fields)


class TensorSplineAdapter(AttributeAdapter):
    name = "scipy_interpolate.tensor_spline"
    types = (interpolate.NdBSpline,) if hasattr(interpolate, "NdBSpline") else ()  # From 1.12.
    saved = "t c k extrapolate"
    derived = f"_c _indices_k1d _k _len_t _t {_NAMESPACE}"

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        interpolate.NdBSpline.__init__(made, **fields)
        return made


class GridAdapter(AttributeAdapter):
    name = "scipy_interpolate.grid"
    types = (interpolate.RegularGridInterpolator,)
    saved = "grid values method bounds_error fill_value"
    derived = f"_descending_dimensions _grid _spline _values {_NAMESPACE}"

    def more(self, value: Any) -> dict[str, object]:
        writeable = isinstance(value.values, np.ndarray) and value.values.flags.writeable
        return {"spline": getattr(value, "_spline", None), "writeable": writeable}

    def make(self, cls: Any, grid: Any, values: Any, spline: object, **settings: Any) -> Any:
        # A read-only table, as a mapped one is, takes another path through scipy and rounds apart.
        if settings.pop("writeable") and values.ndim == 2:
            values = np.require(values, requirements="W")
        if spline is None and settings["method"].startswith(("slinear", "cubic", "quintic")):
            # scipy 1.13 gave these names to new methods, which hold a spline.
            method = settings["method"].removesuffix("_legacy")
            is_renamed = "cubic_legacy" in interpolate.RegularGridInterpolator._ALL_METHODS
            settings["method"] = f"{method}_legacy" if is_renamed else method
        # Given its real method, the constructor would solve for the spline again.
        made = object.__new__(cls)
        interpolate.RegularGridInterpolator.__init__(made, grid, values, fill_value=None)
        vars(made).update(settings, _spline=spline)
        return made


class RadialBasisAdapter(AttributeAdapter):
    name = "scipy_interpolate.radial_basis"
    types = (interpolate.RBFInterpolator,)
    saved = "y d d_shape d_dtype neighbors smoothing kernel epsilon powers"
    # It has either one solution or a tree in which to find each point's neighbours.
    _solution = ("_shift", "_scale", "_coeffs", "_tree")
    derived = " ".join((*_solution, _NAMESPACE))

    def more(self, value: Any) -> dict[str, object]:
        return {name: getattr(value, name, None) for name in self._solution}

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        interpolate.RBFInterpolator.__init__(made, [[0.0]], [0.0], neighbors=1, kernel="linear")
        vars(made).update(fields)
        for name in self._solution:
            if fields[name] is None:
                delattr(made, name)
        return made


class SmoothingSplineAdapter(AttributeAdapter):
    """Its own pickle holds FITPACK's work space, parts of which were never written."""

    name = "scipy_interpolate.smoothing_spline"
    types = (interpolate.UnivariateSpline,)
    saved, derived = "ext", "_eval_args _data"

    def more(self, value: Any) -> dict[str, object]:
        knots, coefficients, degree = value._eval_args
        used = slice(len(knots) - degree - 1)
        return {
            "_eval_args": (knots, _only(coefficients, used), degree),
            "_data": self._fit(value._data),
        }

    @staticmethod
    def _fit(data: tuple[Any, ...]) -> tuple[object, ...]:
        """Zeroes all but what `set_smoothing_factor` carries on from."""
        x, y, w, start, end, k, s, n, t, c, residual, residuals, counts, status = data
        t, c = _only(t, slice(n)), _only(np.resize(c, len(t)), slice(n - k - 1))
        if counts is not None:
            residuals = _only(residuals, slice(n - 2, n)) if s > 0 else _only(residuals)
            can_add_knots = n < len(x) + k + 1
            parts = (slice(n - 2 * k - 1), slice(n - 1, n)) if can_add_knots else ()
            counts = _only(counts, *parts)
        elif x is not None and s != -1:
            # scipy 1.18 keeps no work space and starts afresh, which zeros tell any release to do.
            residuals, counts = np.zeros(len(t)), np.zeros(len(t), np.int32)
        return x, y, w, start, end, k, s, n, t, c, residual, residuals, counts, status

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        vars(made).update(fields)
        return made


def _only(array: Any, *parts: slice) -> Any:
    kept = np.zeros_like(array)
    for part in parts:
        kept[part] = array[part]
    return kept


ADAPTERS = (
    PiecewiseAdapter(),
    SplineAdapter(),
    TensorSplineAdapter(),
    GridAdapter(),
    RadialBasisAdapter(),
    SmoothingSplineAdapter(),
)
